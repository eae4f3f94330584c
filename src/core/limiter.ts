import { onAbort } from './abort';

const MOST_AT_ONCE = 256;

/** Shares one server among all agents. It shrinks on a refusal, and grows back as requests succeed. */
export class Limiter {
  #limit = MOST_AT_ONCE;
  #active = 0;
  #closedUntil = 0;
  #timer?: ReturnType<typeof setTimeout>;
  readonly #first = new Set<() => void>();
  readonly #rest = new Set<() => void>();

  /** Resolves with a slot, which the caller must release. */
  acquire(first: boolean, signal: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      const queue = first ? this.#first : this.#rest;
      const admit = (): void => {
        undo();
        resolve();
      };
      queue.add(admit);
      const undo = onAbort(signal, () => {
        queue.delete(admit);
        reject(signal.reason as Error);
      });
      this.#serve();
    });
  }

  release(): void {
    this.#active--;
    this.#serve();
  }

  succeeded(): void {
    this.#limit = Math.min(MOST_AT_ONCE, this.#limit + 1 / (4 * this.#limit));
  }

  refused(waitMs: number): void {
    this.#limit = Math.max(1, Math.min(this.#limit, this.#active - 1));
    this.#closedUntil = Math.max(this.#closedUntil, Date.now() + waitMs);
  }

  #serve(): void {
    clearTimeout(this.#timer);
    const wait = this.#closedUntil - Date.now();
    for (const queue of [this.#first, this.#rest]) {
      for (const admit of queue) {
        if (wait > 0) return void (this.#timer = setTimeout(() => this.#serve(), wait));
        if (this.#active + 1 > this.#limit) return;
        this.#active++;
        queue.delete(admit);
        admit();
      }
    }
  }
}
