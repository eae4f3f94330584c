// Agents as the chat shows them: a row each, in groups.
import type { Evidence } from '../events';
import type { AgentState } from '../state';
import { clip, oneLine, shortPath } from '../text';
import { briefOf, childrenOf, elapsedMs, listAgent, parentOf, type Status, statusOf } from '../tree';
import { changesOf } from './changes';
import type { AgentRow, Group } from './chat';
import type { Source } from './source';

const SHORT_LIST = 16;
/** How many rows a long list keeps when none needs attention. */
const QUIET_LIST = 4;
const MOST_DETAIL_CHARS = 4000;
const MOST_EVIDENCE = 50;
const URGENCY: Record<Status, number> = { waiting: 0, failed: 1, running: 2, idle: 2, stopped: 3, done: 3 };

export function isAtWork({ state }: Source, agent: AgentState): boolean {
  return agent.open && !state.cutShort;
}

const modelOf = (agent?: AgentState): string | undefined => agent?.model ?? agent?.lastStep?.model;

export function agentRow(source: Source, agent: AgentState, detailed = false): AgentRow {
  const { state } = source;
  const { status, tool } = listAgent(state, agent);
  const activity = source.activity(agent.id);
  const busy = isAtWork(source, agent);
  const end = agent.open ? undefined : agent.lastEnd;
  const waitedFor = busy && agent.call !== undefined && !state.runs.has(agent.call) && source.canMove(agent.call);
  return {
    key: agent.id,
    label: agent.label,
    status,
    outcome: end?.outcome,
    tool,
    phase: phaseOf(source, agent),
    note: activity?.note,
    until: activity?.until,
    error: end?.error && oneLine(end.error, 300),
    model: modelOf(agent),
    ownModel: modelOf(agent) !== modelOf(parentOf(state, agent)),
    kind: agent.role ?? (agent.provider === 'spawn' ? undefined : agent.provider),
    readOnly: agent.ceiling === 'read-only',
    unconfined: agent.unconfined ?? false,
    startedAt: agent.createdAt,
    elapsedMs: elapsedMs(state, agent, agent.openedAt),
    since: busy ? agent.openedAt : undefined,
    spent: { ...agent.spent },
    children: agent.children.length,
    inTurn: busy && agent.turn !== undefined,
    busy,
    movable: waitedFor ? agent.call : undefined,
    canSendToParent: agent.parent !== undefined && agent.mode === 'detached' && end !== undefined,
    changes: agent.parent ? changesOf(source, { agent: agent.id }) : undefined,
    worktree: agent.worktree && {
      state: agent.worktree.state,
      conflicts: (agent.worktree.conflicts ?? []).map((path) => shortPath(path, state.cwd)),
    },
    detail: detailed ? detailOf(source, agent) : undefined,
  };
}

function phaseOf(source: Source, agent: AgentState): AgentRow['phase'] {
  if (agent.asking > 0) {
    const asked = [...source.state.requests.values()].find((request) => request.agent === agent.id);
    return asked?.ask.kind === 'approval' ? 'approval' : 'question';
  }
  const activity = source.activity(agent.id);
  return activity?.text ? 'writing' : activity?.reasoning ? 'thinking' : undefined;
}

function detailOf(source: Source, agent: AgentState): AgentRow['detail'] {
  const ended = agent.open || !agent.lastEnd ? undefined : source.read<'ended'>(agent.lastEnd.seq);
  const value = ended?.value === undefined ? undefined : `\`\`\`json\n${JSON.stringify(ended.value, undefined, 2)}\n\`\`\``;
  const children = childrenOf(source.state, agent);
  return {
    brief: clip(briefOf(agent, source.read) ?? '', MOST_DETAIL_CHARS),
    result: ended && clip(value ?? ended.text, MOST_DETAIL_CHARS),
    evidence: ended && shownEvidence(ended.evidence),
    note: ended?.note,
    children: children.length > 0 ? group(source, `children-${agent.id}`, children) : undefined,
  };
}

export function shownEvidence({ files, commands, refusals }: Evidence): Evidence {
  return {
    files: files.slice(0, MOST_EVIDENCE),
    commands: commands.slice(-MOST_EVIDENCE),
    refusals: refusals.slice(-MOST_EVIDENCE).map((refusal) => oneLine(refusal, 200)),
  };
}

export function group(source: Source, key: string, agents: AgentState[], title?: string): Group {
  const listed = agents.map((agent) => ({ agent, status: statusOf(source.state, agent) }));
  const all = source.open.has(key);
  const unsettled = listed.filter(({ status }) => URGENCY[status] < URGENCY.done).length;
  const room = all || listed.length <= SHORT_LIST ? Infinity : Math.max(QUIET_LIST, Math.min(SHORT_LIST, unsettled));
  const urgent = listed.toSorted((a, b) => URGENCY[a.status] - URGENCY[b.status]).slice(0, room);
  return {
    key,
    title,
    rows: urgent
      .toSorted((a, b) => a.agent.seq - b.agent.seq)
      .map(({ agent }) => agentRow(source, agent, source.open.has(`${key}/${agent.id}`))),
    total: agents.length,
    done: listed.filter(({ status }) => status === 'done').length,
    failed: listed.filter(({ status }) => status === 'failed').length,
    busy: agents.filter((agent) => isAtWork(source, agent)).length,
    all,
  };
}
