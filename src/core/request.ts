// One model request's way through the budget, the limiter and the watchdog, and what follows a failure.
import { LEAD } from '../protocol/state';
import { formatDuration } from '../protocol/text';
import { onAbort, sleep } from './abort';
import { budgetPause } from './budget';
import {
  type Model,
  ModelError,
  type ModelReply,
  type ModelRequest,
  type ModelSink,
  MOST_REPLY_MB,
  Overflow,
  Oversized,
} from './model';
import { BYTES_PER_TOKEN, messagesTokens, promptTokens } from './tokens';
import type { AgentContext } from './tool';
import { Watchdog } from './watchdog';

const MOST_RETRIES = 5;
const MOST_EMPTY_RETRIES = 2;
const FIRST_BACKOFF_MS = 500;
const LONGEST_WAIT_MS = 600_000;
const ROOM_FOR_A_REPLY = 8192;
/** One for all servers: agents elsewhere would only pile up work for the one that is down. */
const SERVER_PAUSE = 'server';

type Request = Pick<ModelRequest, 'prompt' | 'messages' | 'effort' | 'maxOutput'>;
type Sink = Omit<ModelSink, 'progress' | 'queued'>;

async function noted(ctx: AgentContext, note: string, until: number | undefined, wait: Promise<void>): Promise<void> {
  const activity = ctx.conversation.activity(ctx.agent.id);
  activity?.setNote(note, until);
  await wait.finally(() => activity?.setNote(undefined));
}

/**
 * Runs `send` holding a slot at the model's server. It sends nothing if the agent has since been given another model,
 * or if the tree is paused. It waits a pause out, which may itself end with a change of model.
 */
export async function withSlot<T>(ctx: AgentContext, model: Model, send: () => Promise<T>): Promise<T | undefined> {
  const { asks, harness } = ctx.conversation;
  const limiter = harness.limiter(model.server);
  const queue = limiter.acquire(ctx.agent.id === LEAD, ctx.signal);
  if (queue) await noted(ctx, limiter.closedUntil ? 'retrying' : 'queued', limiter.closedUntil, queue);
  let pause;
  try {
    pause = budgetPause(ctx, 'request') ?? (asks.isPaused(SERVER_PAUSE) ? asks.pause(ctx, SERVER_PAUSE) : undefined);
    if (!pause && harness.findModel(ctx.agent.model) === model) {
      const sent = await send();
      limiter.succeeded();
      return sent;
    }
  } catch (error) {
    if (!(error instanceof ModelError && error.kind === 'rate') || limiter.refused(error.retryAfterMs)) throw error;
    const wait = error.retryAfterMs ? ` It asks for a wait of ${formatDuration(error.retryAfterMs)}.` : '';
    throw new ModelError('balance', `${error.message}${wait} It keeps refusing: go on later, or choose another model.`);
  } finally {
    limiter.release();
  }
  await pause;
  return undefined;
}

async function attempt(ctx: AgentContext, model: Model, request: Request, sink: Sink): Promise<ModelReply & { blank: boolean }> {
  const { conversation, agent, settings, signal } = ctx;
  const seconds = settings.stallSeconds * (model.patience ?? 1);
  const cancel = new AbortController();
  const undo = onAbort(signal, () => cancel.abort(signal.reason));
  const watchdog = new Watchdog(
    seconds,
    conversation.harness.limiter(model.server),
    (note) => conversation.activity(agent.id)?.setNote(note),
    // The silence has been wait enough, so there is no backoff.
    () => cancel.abort(new ModelError('transient', `The reply stalled: nothing came for ${seconds} s (stallSeconds).`, 0)),
  );
  let characters = 0;
  let blank = true;
  const heard = (text: string, answers: boolean): void => {
    watchdog.output();
    if ((characters += text.length) > MOST_REPLY_MB * 1e6) cancel.abort(new Oversized('a reply'));
    if (blank && answers) blank = !text.trim();
  };
  try {
    const reply = await model.stream(
      { ...request, cacheKey: conversation.id, signal: cancel.signal },
      {
        text(delta) {
          heard(delta, true);
          sink.text(delta);
        },
        reasoning(delta) {
          heard(delta, false);
          sink.reasoning(delta);
        },
        call(call) {
          heard(call.name + call.args, true);
          sink.call(call);
        },
        native: sink.native,
        progress: watchdog.output,
        queued: watchdog.keepAlive,
      },
    );
    if (cancel.signal.reason instanceof Oversized) throw cancel.signal.reason;
    // Without a count, limits.tokens would never bind.
    const usage = reply.usage ?? {
      input: promptTokens(request.prompt) + messagesTokens(request.messages),
      cached: 0,
      output: Math.ceil(characters / BYTES_PER_TOKEN),
    };
    return { ...reply, usage, blank };
  } catch (error) {
    throw cancel.signal.aborted ? cancel.signal.reason : error;
  } finally {
    watchdog.stop();
    undo();
  }
}

/** Some servers count the longest possible reply against the window. Returns a cap that fits, if a useful one does. */
function smallerOutput(error: unknown): number | undefined {
  if (!(error instanceof Overflow && error.window && error.promptTokens)) return undefined;
  const room = error.window - error.promptTokens;
  return room >= Math.min(ROOM_FOR_A_REPLY, error.window / 8) ? room : undefined;
}

const emptyReplies = new WeakMap<AgentContext, number>();

/** One reply. It fails if it goes silent, and the first few times that it is empty. What a failure cost is logged here. */
export async function stream(ctx: AgentContext, model: Model, request: Request, sink: Sink): Promise<ModelReply> {
  const { conversation, agent } = ctx;
  try {
    const { blank, ...reply } = await attempt(ctx, model, request, sink);
    // An agent that waits for its children may rightly have nothing to say.
    const empties = blank && reply.finish === 'stop' && agent.holders === 0 ? (emptyReplies.get(ctx) ?? 0) + 1 : 0;
    emptyReplies.set(ctx, empties);
    if (empties === 0 || empties > MOST_EMPTY_RETRIES) return reply;
    const spent = reply.usage && { usage: reply.usage, cost: reply.cost };
    throw Object.assign(new ModelError('transient', 'The reply was empty.', 0), { spent });
  } catch (error) {
    if (error instanceof ModelError && error.spent) conversation.log.append({ type: 'usage', agent: agent.id, ...error.spent });
    const maxOutput = request.maxOutput === undefined ? smallerOutput(error) : undefined;
    if (maxOutput) return stream(ctx, model, { ...request, maxOutput }, sink);
    throw error;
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
    const { ctx } = this;
    if (!(error instanceof ModelError) || error.kind === 'fatal') throw error;
    const { kind, message, retryAfterMs } = error;
    if (kind === 'overflow') {
      const advice = 'Compacting did not make it fit: choose a model with a larger window, or switch some tools off.';
      throw new Error(`${message} ${advice}`, { cause: error });
    }
    if (kind === 'key' || kind === 'balance')
      return ctx.conversation.asks.pause(ctx, SERVER_PAUSE, { kind: 'pause', cause: kind, message, model: model.name });
    // The limiter does the waiting, for everyone.
    if (kind === 'rate') return;
    if (++this.#failures > MOST_RETRIES) throw new Error(`${message} Gave up after ${MOST_RETRIES} retries.`, { cause: error });
    // Spread out, so that children that failed together do not all come back together.
    const backoff = FIRST_BACKOFF_MS * 2 ** (this.#failures - 1) * (1 - Math.random() / 4);
    const waitMs = Math.min(LONGEST_WAIT_MS, retryAfterMs ?? backoff);
    await noted(ctx, 'retrying', Date.now() + waitMs, sleep(waitMs, ctx.signal));
  }
}
