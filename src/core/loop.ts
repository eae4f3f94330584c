import type { Context } from '../protocol/context';
import type { ToolCall } from '../protocol/events';
import { messageOf } from '../protocol/text';
import { brief, prepareSources } from './briefing';
import { Calls } from './calls';
import { compact } from './compaction';
import { type Model, ModelError } from './model';
import type { LoggedPrompt } from './prompt';
import type { TurnEnd } from './provider';
import { Retries, stream, withSlot } from './request';
import { exhausted } from './structured';
import type { AgentTurn } from './turn';

const MOST_OVERFLOWS = 3;

/** One turn of an agent on Shoal's own loop. It starts from whatever the log says, so a resumed turn is no special case. */
export async function loop(turn: AgentTurn): Promise<TurnEnd> {
  const { conversation, agent, signal } = turn;
  const { harness, log } = conversation;
  // `resume` has just done this for a resumed turn, whose calls must be taken up whatever happens.
  if (!agent.parent && !turn.resumed) await prepareSources(turn);
  const context = await conversation.contexts.live(agent);
  const prompt = conversation.prompts.forTurn(agent);
  const calls = new Calls(turn, prompt);
  const retries = new Retries(turn);
  let overflows = 0;

  if (agent.streaming !== undefined) {
    const origin = harness.findModel(agent.lastStep?.model)?.server;
    log.append({ type: 'step-end', agent: agent.id, origin, error: 'Shoal was closed during this reply.' });
  }
  for (const [seq, call] of agent.calls) calls.start(seq, call, call.begun);

  for (let first = true; ; first = false) {
    const paths = await calls.finish();
    if (agent.value) return { outcome: 'done' };
    if (agent.answered) return { outcome: agent.answered === 'length' ? 'cut-off' : agent.textIsStale ? 'empty' : 'done' };
    signal.throwIfAborted();
    const end = calls.stuck ? { outcome: 'failed' as const, error: calls.stuck } : exhausted(agent);
    if (end) return end;

    if (first) await brief(turn, context, []);
    if (paths.length > 0) await brief(turn, context, paths);
    turn.deliver();
    const model = harness.model(agent.model);
    await compact(turn, { model, prompt, context });
    try {
      await withSlot(turn, model, () => step(turn, model, prompt, context, calls));
      retries.reset();
      overflows = 0;
    } catch (error) {
      // Calls that were committed before the stream broke run to their end, and the next request goes on from them.
      if (signal.aborted) continue;
      const overflowed = error instanceof ModelError && error.kind === 'overflow' && ++overflows <= MOST_OVERFLOWS;
      if (overflowed && (await compact(turn, { model, prompt, context }, 'overflow'))) continue;
      await retries.after(error, model).catch(async (fatal: unknown) => {
        await calls.finish();
        throw fatal;
      });
    }
  }
}

async function step(turn: AgentTurn, model: Model, prompt: LoggedPrompt, context: Context, calls: Calls): Promise<void> {
  const { conversation, agent, activity, settings } = turn;
  const { log } = conversation;
  const effort = [agent.effort, settings.effort].find((each) => each && model.efforts?.includes(each));
  const ending = { type: 'step-end', agent: agent.id, origin: model.server } as const;
  let native: unknown;
  // Mail may have come while it waited for a slot.
  turn.deliver();
  log.append({ type: 'step', agent: agent.id, model: model.name, effort, prompt: prompt.seq });
  try {
    const reply = await stream(
      turn,
      model,
      { prompt, messages: [...context.messages], effort },
      {
        text: (delta) => activity.write('text', delta),
        reasoning: (delta) => activity.write('reasoning', delta),
        native: (data) => (native = data),
        call: (call: ToolCall) => calls.start(log.append(...activity.flush(call)), call),
      },
    );
    log.append(...activity.flush(), { ...ending, ...reply, native });
  } catch (error) {
    // What a stopped agent wrote is its partial result; what a broken stream left is written again.
    if (!turn.signal.aborted) activity.discard();
    log.append(...activity.flush(), { ...ending, native, error: turn.signal.aborted ? undefined : messageOf(error) });
    throw error;
  }
}
