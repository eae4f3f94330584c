import { abortable } from '../../../core/abort';
import type { Link, Open, PromptEnd, Session } from './adapter';
import type { Wire } from './wire';

const HANDSHAKE_SECONDS = 30;
const CANCEL_MS = 3000;
const LEAVE_MS = 1000;

/** Whether the work settled in time. */
async function within(ms: number, work: Promise<unknown>): Promise<boolean> {
  let timer: ReturnType<typeof setTimeout> | undefined;
  const late = new Promise<boolean>((resolve) => (timer = setTimeout(resolve, ms, false)));
  return Promise.race([Promise.allSettled([work]).then(() => true), late]).finally(() => clearTimeout(timer));
}

export class SilentError extends Error {}

/** One process with its session. Whatever the program does, opening, cancelling and closing end in bounded time. */
export class Connection {
  readonly #running = new Set<Promise<PromptEnd>>();
  #closing?: Promise<void>;

  private constructor(
    readonly wire: Wire,
    private readonly session: Session,
  ) {}

  static async open(open: Open, link: Link, signal = new AbortController().signal): Promise<Connection> {
    const { wire } = link;
    const opening = abortable(abortable(open(link), wire.signal), signal);
    try {
      if (await within(HANDSHAKE_SECONDS * 1000, opening)) return new Connection(wire, await opening);
      wire.fail(`did not answer within ${HANDSHAKE_SECONDS} s of starting`);
      throw new SilentError((wire.signal.reason as Error).message);
    } catch (error) {
      await wire.kill();
      throw error;
    }
  }

  get usable(): boolean {
    return !this.#closing && !this.wire.signal.aborted;
  }

  get steers(): boolean {
    return this.session.steers === true;
  }

  /** Rejects if the program dies. */
  async prompt(text: string, onRead: () => void = () => undefined): Promise<PromptEnd> {
    this.wire.heardAt = Date.now();
    const running = abortable(this.session.prompt(text, onRead), this.wire.signal);
    this.#running.add(running);
    return running.finally(() => this.#running.delete(running));
  }

  /** Ends what is running. A program that cannot or will not is ended itself. */
  async cancel(): Promise<void> {
    if (this.#running.size === 0) return;
    const cancelling = this.session.cancel && abortable(this.session.cancel(), this.wire.signal);
    if (!cancelling || !(await within(CANCEL_MS, Promise.allSettled([cancelling, ...this.#running])))) await this.wire.kill();
  }

  /** Resolves when the process and all that it started are gone. */
  close(): Promise<void> {
    return (this.#closing ??= this.#close());
  }

  async #close(): Promise<void> {
    const { session, wire } = this;
    if (session.leave && !wire.signal.aborted) await within(LEAVE_MS, abortable(session.leave(), wire.signal));
    if (!wire.signal.aborted) await within(LEAVE_MS, wire.hangUp());
    await wire.kill();
  }
}
