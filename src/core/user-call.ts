import type { Draft } from '../protocol/events';
import { LEAD } from '../protocol/state';
import { CallContext } from './agent-context';
import { prepareSources } from './briefing';
import type { Conversation } from './conversation';
import { invoke, parseInput } from './invoke';
import { aside } from './log';

/** A call that the user makes. It is logged outside any step, so the lead's model hears only what it is told here and by the notice. */
export async function callTool(conversation: Conversation, name: string, input: unknown, label: string): Promise<string> {
  const { harness, lead, state, jobs, scheduler } = conversation;
  const tool = harness.tools.get(name);
  if (!tool) throw new Error(`The ${name} tool is not loaded. Switch its plugin on in the plugins setting.`);
  const args = JSON.stringify(input);
  const parsed = parseInput(tool, args);
  return scheduler.exclusive(lead, async (idle) => {
    await prepareSources(idle);
    const asking = new CallContext(conversation, lead, idle.signal, state.seq, undefined);
    for (const access of (await tool.access?.(parsed, asking)) ?? []) await idle.permit(access);
    idle.signal.throwIfAborted();

    const controller = new AbortController();
    const ctx = new CallContext(conversation, lead, controller.signal, state.seq + 1, undefined);
    const text = `The user started ${name} as job ${jobs.nextId}: ${args}`;
    const before: Draft[] = [
      { type: 'output', agent: LEAD, call: { id: `user_${ctx.call}`, name, args } },
      aside(LEAD, text),
      { type: 'budget' },
    ];
    return jobs.adopt({ tool, ctx, controller, label, before, work: () => invoke(tool, parsed, ctx, false) });
  });
}
