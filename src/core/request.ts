// One model request's way through the budget, the limiter and the stall timer, and what follows a failure.
import { LEAD } from '../protocol/state';
import { messageOf } from '../protocol/text';
import { onAbort, sleep } from './abort';
import { budgetPause } from './budget';
import { type Model, ModelError, type ModelReply, type ModelRequest, type ModelSink } from './model';
import type { AgentContext } from './tool';

const MOST_RETRIES = 5;
const FIRST_BACKOFF_MS = 500;

/** Runs `send` holding a slot at the model's server, at a moment when nothing pauses the tree. */
export async function withSlot<T>(ctx: AgentContext, model: Model, send: () => Promise<T>): Promise<T> {
  const { asks, harness } = ctx.conversation;
  const limiter = harness.limiter(model.server);
  for (;;) {
    await limiter.acquire(ctx.agent.id === LEAD, ctx.signal);
    const pause = budgetPause(ctx, 'request') ?? (asks.isPaused(model.server) ? asks.pause(ctx, model.server) : undefined);
    try {
      if (!pause) {
        const sent = await send();
        limiter.succeeded();
        return sent;
      }
    } catch (error) {
      if (error instanceof ModelError && error.kind === 'rate') limiter.refused(error.retryAfterMs ?? FIRST_BACKOFF_MS);
      throw error;
    } finally {
      limiter.release();
    }
    await pause;
  }
}

/** One attempt, which fails if the reply goes silent. */
export async function stream(
  ctx: AgentContext,
  model: Model,
  request: Pick<ModelRequest, 'prompt' | 'messages' | 'effort' | 'maxOutput'>,
  sink: Omit<ModelSink, 'progress' | 'queued'>,
): Promise<ModelReply> {
  const { stallSeconds } = ctx.settings;
  const attempt = new AbortController();
  const undo = onAbort(ctx.signal, () => attempt.abort(ctx.signal.reason));
  const timer = setTimeout(
    () => attempt.abort(new ModelError('transient', `The reply stalled for ${stallSeconds} s.`)),
    1000 * stallSeconds,
  );
  const alive =
    <T>(forward: (value: T) => void) =>
    (value: T): void => {
      timer.refresh();
      forward(value);
    };
  try {
    return await model.stream(
      { ...request, cacheKey: ctx.conversation.id, signal: attempt.signal },
      {
        ...sink,
        text: alive(sink.text),
        reasoning: alive(sink.reasoning),
        progress: () => void timer.refresh(),
        queued: () => undefined,
      },
    );
  } catch (error) {
    throw attempt.signal.aborted ? attempt.signal.reason : error;
  } finally {
    clearTimeout(timer);
    undo();
  }
}

/** Counts one run of failures. */
export class Retries {
  #failures = 0;

  constructor(private readonly ctx: AgentContext) {}

  reset(): void {
    this.#failures = 0;
  }

  /** Returns when the request should be made again, and throws when it should not. */
  async after(error: unknown, model: Model): Promise<void> {
    const { conversation, agent, signal } = this.ctx;
    if (!(error instanceof ModelError) || error.kind === 'fatal' || error.kind === 'overflow') throw error;
    if (error.kind === 'key' || error.kind === 'balance') {
      return conversation.asks.pause(this.ctx, model.server, {
        kind: 'pause',
        cause: error.kind,
        message: error.message,
        model: model.name,
      });
    }
    if (error.kind === 'rate') return;
    if (++this.#failures > MOST_RETRIES) throw new Error(`${messageOf(error)} Gave up after ${MOST_RETRIES} retries.`);
    const waitMs = error.retryAfterMs ?? FIRST_BACKOFF_MS * 2 ** (this.#failures - 1);
    const activity = conversation.activity(agent.id);
    activity?.setNote('retrying', Date.now() + waitMs);
    await sleep(waitMs, signal);
    activity?.setNote(undefined);
  }
}
