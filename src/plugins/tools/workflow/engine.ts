import { Worker } from 'node:worker_threads';
import * as z from 'zod';
import { abortable } from '../../../core/abort';
import { assetPath } from '../../../system/assets';
import type { Effect, Reply, Setup } from './messages';

const MOST_SECONDS = 5;
const TICKS_PER_SECOND = 4;

const text = z.string();
/** The script shares its globals with the code that writes these, so they are not taken on trust. */
const effects: z.ZodType<Effect[]> = z.array(
  z.discriminatedUnion('kind', [
    z.object({
      kind: z.literal('agent'),
      id: z.number(),
      call: z.object({
        prompt: text,
        label: text.optional(),
        phase: text.optional(),
        schema: z.record(text, z.unknown()).optional(),
        model: text.optional(),
        agent: text.optional(),
        isolation: text.optional(),
      }),
    }),
    z.object({ kind: z.literal('phase'), title: text }),
    z.object({ kind: z.literal('log'), message: text }),
    z.object({ kind: z.literal('dropped'), error: text }),
    z.object({ kind: z.literal('returned'), json: text.optional() }),
    z.object({ kind: z.literal('failed'), error: text }),
  ]),
);

/** Parsing can overflow the thread's stack before the engine's own. */
function explained(error: Error): Error {
  return error instanceof RangeError ? new Error('It nests or recurses too deeply: stack overflow.') : error;
}

/** One script in its own thread. It runs only within `begin` and `reply`, which return what it did before it had to wait. */
export class Engine {
  readonly #worker: Worker;
  #listener?: { resolve(json: string): void; reject(error: unknown): void };

  constructor(
    setup: Setup,
    private readonly signal: AbortSignal,
  ) {
    this.#worker = new Worker(assetPath('workflow.worker.js'), { workerData: setup, env: {}, execArgv: [] })
      .on('message', (json: string) => this.#listener?.resolve(json))
      .on('error', (error) => this.#listener?.reject(explained(error)));
  }

  async begin(): Promise<Effect[]> {
    // Loading the engine is not the script's time.
    await this.#answer();
    return this.#run(null);
  }

  reply(reply: Reply): Promise<Effect[]> {
    return this.#run(JSON.stringify(reply));
  }

  async dispose(): Promise<void> {
    await this.#worker.terminate();
  }

  async #run(message: string | null): Promise<Effect[]> {
    // Ticks, not a deadline: a laptop's sleep or a busy host is not the script's time either.
    let ticks = 0;
    const watchdog = setInterval(() => {
      if (++ticks < MOST_SECONDS * TICKS_PER_SECOND) return;
      this.#listener?.reject(new Error(`It ran for ${MOST_SECONDS} s without waiting for an agent. Look for an endless loop.`));
    }, 1000 / TICKS_PER_SECOND);
    try {
      this.#worker.postMessage(message);
      const parsed = effects.safeParse(JSON.parse(await this.#answer()));
      if (!parsed.success) throw new Error('It changed built-in objects that the workflow needs, such as JSON.');
      return parsed.data;
    } finally {
      clearInterval(watchdog);
    }
  }

  #answer(): Promise<string> {
    return abortable(new Promise((resolve, reject) => (this.#listener = { resolve, reject })), this.signal);
  }
}
