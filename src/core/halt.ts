import type { Draft } from '../protocol/events';
import type { AgentState, ConversationState } from '../protocol/state';
import { childrenOf } from '../protocol/tree';
import { Stopped } from './abort';
import type { Conversation } from './conversation';

/** An agent and those that work for it, which leaves out the children that the user started. */
export function team(state: ConversationState, agent: AgentState): AgentState[] {
  return [agent, ...childrenOf(state, agent).flatMap((child) => (child.mode === 'detached' ? [] : team(state, child)))];
}

/** Stops these agents and their jobs, in one group of events, so that none of them wakes another. */
export function halt({ log, state, scheduler, jobs }: Conversation, agents: AgentState[], by: string): void {
  if (log.suspended) return;
  const withJobs = new Set([...state.jobs.values()].filter(({ status }) => status === 'running').map(({ agent }) => agent));
  const active = agents.filter(({ id, open, holders }) => open || holders > 0 || withJobs.has(id)).map(({ id }) => id);
  if (active.length > 0) log.append(...active.map((agent): Draft => ({ type: 'stop', agent, scope: 'subtree', by })));
  const reason = new Stopped(by);
  // An idle agent may be compacting.
  for (const { id } of agents) scheduler.abort(id, reason);
  void jobs.abort(reason, new Set(active));
}
