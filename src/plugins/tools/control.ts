import * as z from 'zod';
import type { Plugin } from '../../core/plugin';
import { bound, resultLimit } from '../../core/results';
import { defineTool, type ToolContext } from '../../core/tool';
import type { AgentState } from '../../protocol/state';
import { lineage, listAgents, parentOf } from '../../protocol/tree';

function descendant({ conversation: { state }, agent }: ToolContext, id: string): AgentState {
  const target = state.agents.get(id);
  if (target && target !== agent && lineage(state, target).includes(agent)) return target;
  throw new Error(`"${id}" is not one of your subagents. Use an id that you were given when you started one.`);
}

const sendMessage = defineTool({
  name: 'send_message',
  description: 'Message one of your subagents, or your parent. A busy agent reads it at its next step; an idle one is woken.',
  effect: 'none',
  optIn: true,
  input: z.object({ agent_id: z.string(), message: z.string().trim().min(1) }),
  run: (input, ctx) => Promise.resolve(send(input, ctx)),
  resume: (input, ctx) => Promise.resolve(send(input, ctx)),
});

function send({ agent_id, message }: { agent_id: string; message: string }, ctx: ToolContext): string {
  const { conversation, agent, call } = ctx;
  const parent = parentOf(conversation.state, agent);
  const target = parent && [parent.id, 'parent'].includes(agent_id) ? parent : descendant(ctx, agent_id);
  // The record is logged with the message, so a call that is resumed after a crash does not send it twice.
  const sent = (agent.records.get('sent') ?? []) as number[];
  if (!sent.includes(call)) {
    ctx.signal.throwIfAborted();
    if (target !== parent && target.mode === 'awaited' && !target.open)
      throw new Error(`${target.id} was one-shot and has ended. Start a new subagent.`);
    const text = bound(conversation, message, resultLimit(conversation, target));
    conversation.log.append(
      { type: 'message', agent: target.id, kind: 'agent', from: agent.id, wake: 'now', text },
      { type: 'record', agent: agent.id, name: 'sent', data: [...sent.filter((each) => agent.calls.has(each)), call] },
    );
  }
  return `sent to ${target.id}`;
}

const interruptAgent = defineTool({
  name: 'interrupt_agent',
  description: 'End the current turn of one of your subagents. It can go on later, and its own subagents keep running.',
  effect: 'none',
  optIn: true,
  input: z.object({ agent_id: z.string() }),
  run({ agent_id }, ctx) {
    const target = descendant(ctx, agent_id);
    const said = target.turn === undefined ? `${target.id} is not in a turn` : `interrupted ${target.id}`;
    const running = ctx.conversation.interrupt(target.id, ctx.agent.id).map(({ id }) => id);
    return Promise.resolve(running.length ? `${said}; still running below it: ${running.join(', ')}` : said);
  },
});

const listAgentsTool = defineTool({
  name: 'list_agents',
  description: 'List your subagents with their status. Not for polling: notices come by themselves.',
  effect: 'none',
  optIn: true,
  input: z.object({ scope: z.enum(['children', 'descendants']).default('children') }),
  run({ scope }, { conversation, agent }) {
    const lines = listAgents(conversation.state, agent, scope).map(
      ({ agent: { id, label }, status }) => `${id} [${status}] ${label}`,
    );
    return Promise.resolve(lines.join('\n') || 'You have no subagents.');
  },
});

export const control: Plugin = (ctx) => {
  for (const tool of [sendMessage, interruptAgent, listAgentsTool]) ctx.tools.register(tool);
};
