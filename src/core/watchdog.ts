import type { Limiter } from './limiter';

const TICKS_TO_STALL = 4;
/** With the default of 120 s, ten minutes: as long as DeepSeek keeps a request in its queue. */
const MOST_QUEUED_TICKS = 5 * TICKS_TO_STALL;

/** Notices when a reply goes silent. It looks at intervals, so that a delta costs no more than setting a flag. */
export class Watchdog {
  #started = false;
  #heard = false;
  #keptAlive = false;
  #silentTicks = 0;
  #queuedTicks = 0;
  #othersOutputs: number;
  #note?: 'stalled' | 'queued';
  readonly #timer: ReturnType<typeof setInterval>;

  constructor(
    seconds: number,
    private readonly server: Pick<Limiter, 'outputs'>,
    private readonly show: (note: string | undefined) => void,
    private readonly giveUp: () => void,
  ) {
    this.#othersOutputs = server.outputs;
    this.#timer = setInterval(() => this.#tick(), (1000 * seconds) / TICKS_TO_STALL);
  }

  readonly output = (): void => {
    this.#started = this.#heard = true;
    this.server.outputs++;
    if (this.#note) this.#setNote(undefined);
  };

  /** Counts only before the first output: a server that has hung in mid-reply may well go on sending these. */
  readonly keepAlive = (): void => {
    this.#keptAlive = true;
  };

  stop(): void {
    clearInterval(this.#timer);
    if (this.#note) this.#setNote(undefined);
  }

  #tick(): void {
    const serverIsBusy = this.#keptAlive || this.server.outputs !== this.#othersOutputs;
    const queued = !this.#started && serverIsBusy && ++this.#queuedTicks <= MOST_QUEUED_TICKS;
    this.#silentTicks = this.#heard || queued ? 0 : this.#silentTicks + 1;
    this.#heard = this.#keptAlive = false;
    this.#othersOutputs = this.server.outputs;
    if (this.#silentTicks >= TICKS_TO_STALL) this.giveUp();
    else if (this.#silentTicks > 0) this.#setNote('stalled');
    else if (queued) this.#setNote('queued');
  }

  #setNote(note: 'stalled' | 'queued' | undefined): void {
    this.show((this.#note = note));
  }
}
