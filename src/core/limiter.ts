import { onAbort } from './abort';

const MOST_AT_ONCE = 256;
const FIRST_WAIT_MS = 500;
const LONGEST_BACKOFF_MS = 30_000;
/** A server that asks for more is out of quota, and the user should hear of it. */
const LONGEST_RETRY_AFTER_MS = 600_000;
/** The waits between these add up to more than the minute over which servers count requests. */
const MOST_FRUITLESS_ROUNDS = 8;
const MOST_SUCCESSES_PER_PROBE = 512;
const FORGET_AFTER_MS = 60_000;

/** Shares one server among all agents. It shrinks to what the server took, and probes for more as requests succeed. */
export class Limiter {
  /** Counts output from the server to anyone, so that a request can tell a busy server from a dead one. */
  outputs = 0;
  #limit = MOST_AT_ONCE;
  #active = 0;
  #closedUntil = 0;
  /** Waits since the last success. */
  #rounds = 0;
  #successes = 0;
  /** Doubles when a probe is refused, since each refusal makes everyone wait. */
  #successesPerProbe = 1;
  #probing = false;
  #timer?: ReturnType<typeof setTimeout>;
  readonly #first = new Set<() => void>();
  readonly #rest = new Set<() => void>();

  /** When the wait that the server asked for ends, if one is under way. */
  get closedUntil(): number | undefined {
    return this.#closedUntil > Date.now() ? this.#closedUntil : undefined;
  }

  /** Takes a slot, which the caller must release. Returns a promise only when it has to wait for one. */
  acquire(first: boolean, signal: AbortSignal): Promise<void> | undefined {
    signal.throwIfAborted();
    if (this.#active === 0 && Date.now() > this.#closedUntil + FORGET_AFTER_MS) {
      this.#limit = MOST_AT_ONCE;
      this.#rounds = 0;
    }
    if (this.#waiting === 0 && this.#active < this.#limit && !this.closedUntil) return void this.#active++;
    return new Promise((resolve, reject) => {
      const queue = first ? this.#first : this.#rest;
      const admit = (): void => {
        undo();
        resolve();
      };
      const undo = onAbort(signal, () => {
        queue.delete(admit);
        if (this.#waiting === 0) clearTimeout(this.#timer);
        reject(signal.reason as Error);
      });
      queue.add(admit);
      this.#serve();
    });
  }

  release(): void {
    this.#active--;
    this.#serve();
  }

  succeeded(): void {
    this.#rounds = 0;
    // A limit that holds nobody back has not been tested.
    if (this.#waiting === 0 || ++this.#successes < Math.max(this.#limit, this.#successesPerProbe)) return;
    if (this.#probing) this.#successesPerProbe = 1;
    this.#probing = true;
    this.#successes = 0;
    this.#limit = Math.min(MOST_AT_ONCE, this.#limit + Math.max(1, this.#limit >> 1));
  }

  /** Call it while the refused request still holds its slot. Returns false when waiting is of no more use. */
  refused(retryAfterMs?: number): boolean {
    if (this.#probing)
      this.#successesPerProbe = Math.min(MOST_SUCCESSES_PER_PROBE, 4 * Math.max(this.#limit, this.#successesPerProbe));
    this.#probing = false;
    this.#successes = 0;
    // A request that was refused alone says little about how many the server takes at once.
    this.#limit = this.#active > 1 ? Math.min(this.#limit, this.#active - 1) : Math.ceil(this.#limit / 2);
    if (!this.closedUntil) this.#rounds++;
    if (this.#rounds > MOST_FRUITLESS_ROUNDS || (retryAfterMs ?? 0) > LONGEST_RETRY_AFTER_MS) {
      this.#rounds = 0;
      return false;
    }
    const backoff = Math.min(LONGEST_BACKOFF_MS, FIRST_WAIT_MS * 2 ** (this.#rounds - 1));
    const wait = this.#rounds <= 2 ? (retryAfterMs ?? backoff) : Math.max(retryAfterMs ?? 0, backoff);
    // Never zero, so that one burst of refusals counts as one round.
    this.#closedUntil = Math.max(this.#closedUntil, Date.now() + Math.max(wait, 50));
    return true;
  }

  get #waiting(): number {
    return this.#first.size + this.#rest.size;
  }

  #serve(): void {
    clearTimeout(this.#timer);
    if (this.#waiting === 0) return;
    const until = this.closedUntil;
    if (until) return void (this.#timer = setTimeout(() => this.#serve(), until - Date.now()));
    for (const queue of [this.#first, this.#rest]) {
      for (const admit of queue) {
        if (this.#active >= this.#limit) return;
        this.#active++;
        queue.delete(admit);
        admit();
      }
    }
  }
}
