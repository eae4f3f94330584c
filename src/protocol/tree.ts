// Questions about the tree of agents. The Agents view, the chat and `list_agents` all ask these.
import type { Event, ToolCall } from './events';
import { parseJson } from './json';
import type { AgentState, ConversationState } from './state';
import { oneLine, shortPath } from './text';

export type Status = 'running' | 'waiting' | 'idle' | 'done' | 'stopped' | 'failed';

export function parentOf(state: ConversationState, agent: AgentState): AgentState | undefined {
  return agent.parent === undefined ? undefined : state.agents.get(agent.parent);
}

/** The agent, then its parent, and so on up to the lead. */
export function lineage(state: ConversationState, agent: AgentState): AgentState[] {
  const parent = parentOf(state, agent);
  return parent ? [agent, ...lineage(state, parent)] : [agent];
}

export function childrenOf(state: ConversationState, agent: AgentState): AgentState[] {
  return agent.children.flatMap((id) => state.agents.get(id) ?? []);
}

/** Depth first, without the agent itself. */
export function descendants(state: ConversationState, agent: AgentState): AgentState[] {
  return childrenOf(state, agent).flatMap((child) => subtree(state, child));
}

/** The agent, then its descendants. */
export function subtree(state: ConversationState, agent: AgentState): AgentState[] {
  return [agent, ...descendants(state, agent)];
}

/** A brief is logged with its agent, after at most two sections. */
export function briefOf(agent: AgentState, read: (seq: number) => Event): string | undefined {
  const first = agent.events.slice(0, 4).map((seq) => read(seq));
  return first.flatMap((event) => (event.type === 'message' && event.kind === 'brief' ? event.text : []))[0];
}

export function statusOf(state: ConversationState, agent: AgentState): Status {
  if (agent.asking > 0) return 'waiting';
  if (agent.open && state.cutShort) return 'stopped';
  if (agent.open) return agent.turn === undefined && agent.holders > 0 ? 'idle' : 'running';
  const outcome = agent.lastEnd?.outcome ?? 'done';
  if (outcome === 'done') return agent.parent ? 'done' : 'idle';
  return outcome === 'stopped' ? 'stopped' : 'failed';
}

/** Whether anything but a background command is at work. */
export function isBusy(state: ConversationState): boolean {
  return state.open > 0 && !state.cutShort;
}

export function elapsedMs(state: ConversationState, agent: AgentState, now: number): number {
  return agent.elapsedMs + (agent.open ? (state.cutShort ? state.updatedAt : now) - agent.openedAt : 0);
}

const TELLING_INPUTS = [
  'file_path',
  'command',
  'pattern',
  'url',
  'question',
  'description',
  'objective',
  'from',
  'agent_id',
  'job_id',
  'name',
  'path',
];

/** Empty when the arguments are not an object. */
export function inputOf({ args }: Pick<ToolCall, 'args'>): Record<string, unknown> {
  const input = parseJson(args);
  return typeof input === 'object' && input !== null ? (input as Record<string, unknown>) : {};
}

/** The one input that says most about a call, with a path inside `cwd` made relative. */
export function callSubject(call: Pick<ToolCall, 'args'>, cwd?: string): string {
  const input = inputOf(call);
  const subject = TELLING_INPUTS.map((key) => input[key]).find((value) => typeof value === 'string') ?? '';
  return oneLine(shortPath(subject, cwd), 120);
}

export function describeCall(call: Pick<ToolCall, 'name' | 'args'>, cwd?: string): string {
  return `${oneLine(call.name, 64)} ${callSubject(call, cwd)}`.trim();
}

export interface ListedAgent {
  agent: AgentState;
  status: Status;
  /** Its latest call that is still running. */
  tool?: string;
}

export function listAgent(state: ConversationState, agent: AgentState): ListedAgent {
  const call = state.cutShort ? undefined : [...agent.calls.values()].at(-1);
  return { agent, status: statusOf(state, agent), tool: call && describeCall(call, agent.worktree?.cwd ?? state.cwd) };
}

export function listAgents(state: ConversationState, of: AgentState, scope: 'children' | 'descendants'): ListedAgent[] {
  return (scope === 'children' ? childrenOf : descendants)(state, of).map((agent) => listAgent(state, agent));
}
