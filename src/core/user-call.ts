import { LEAD } from '../protocol/state';
import { CallContext } from './agent-context';
import { prepareSources } from './briefing';
import type { Conversation } from './conversation';
import { invoke, parseInput } from './invoke';

/** A call that the user makes. It is logged outside any step, so the lead's model hears only what it is told here and by the notice. */
export async function callTool(conversation: Conversation, name: string, input: unknown, label: string): Promise<string> {
  const { harness, log, lead, state, jobs, scheduler } = conversation;
  const tool = harness.tools.get(name);
  if (!tool) throw new Error(`The ${name} tool is not loaded. Switch its plugin on in the plugins setting.`);
  const args = JSON.stringify(input);
  const parsed = parseInput(tool, args);
  await prepareSources(conversation.contextOf(LEAD));
  const controller = new AbortController();
  const asking = new CallContext(conversation, lead, controller.signal, state.seq, undefined);
  for (const access of (await tool.access?.(parsed, asking)) ?? []) await conversation.contextOf(LEAD).permit(access);

  return scheduler.exclusive(lead, () => {
    const text = `The user started ${name} as job j${state.jobs.size + 1}: ${args}`;
    const call = log.append(
      { type: 'output', agent: LEAD, call: { id: `user_${state.seq + 1}`, name, args } },
      { type: 'message', agent: LEAD, kind: 'context', wake: 'never', text },
      { type: 'budget' },
    );
    const ctx = new CallContext(conversation, lead, controller.signal, call, undefined);
    return Promise.resolve(jobs.adopt(tool, ctx, controller, label, () => invoke(tool, parsed, ctx, false)));
  });
}
