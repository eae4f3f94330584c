// Children that the user starts. Their parent hears nothing of them until the user hands it a result.
import type { Draft } from '../protocol/events';
import { type AgentState, LEAD } from '../protocol/state';
import { clip, oneLine } from '../protocol/text';
import { briefOf, parentOf } from '../protocol/tree';
import type { Conversation } from './conversation';
import { childNotice } from './results';
import type { ChildRequest } from './start';

export interface ForkRequest extends Pick<ChildRequest, 'prompt' | 'attachments'> {
  parent?: string;
  /** The fork starts at the end of the step or message that holds this event; by default at the latest such point. */
  at?: number;
  readOnly?: boolean;
}

export async function planFork(
  conversation: Conversation,
  { parent = LEAD, at = Infinity, readOnly, prompt, attachments }: ForkRequest,
): Promise<Omit<ChildRequest, 'mode'>> {
  const { contexts, state, log } = conversation;
  const agent = conversation.agent(parent);
  const points = await contexts.forkPoints(agent);
  const isMessage = at <= state.seq && log.read(at).type === 'message';
  const point = points.find(({ seq, role }) => seq >= at && (!isMessage || role === 'user')) ?? points.at(-1);
  const ceiling = readOnly ? 'read-only' : undefined;
  return { agent: 'fork', label: oneLine(prompt, 60), prompt, attachments, ceiling, forkAt: point?.seq ?? agent.seq };
}

export function resultForParent(conversation: Conversation, child: AgentState): Draft<'message'> {
  const parent = parentOf(conversation.state, child);
  const ended = conversation.result(child.id);
  if (!parent || !ended) throw new Error(`${child.label} has no result to send yet.`);
  const task = clip(briefOf(child, (seq) => conversation.log.read(seq)) ?? child.label, 1000);
  const text = `The user sends you a subagent's result. Its task was: ${task}\n${childNotice(conversation, parent, child, ended)}`;
  return { type: 'message', agent: parent.id, kind: 'notice', from: child.id, wake: 'now', text };
}
