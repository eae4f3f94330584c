// Who changed which files. The chat, the tree, the diff editor and undo all ask here.
import type { FileChange } from './change-events';
import type { EventOf } from './events';
import { groupBy } from './group';
import type { AgentState, ConversationState } from './state';
import { lineage, subtree } from './tree';

export interface Change extends EventOf<'change'> {
  /** The user's message to the lead under which it was made. */
  turn: number;
  undone: boolean;
}

/** An agent with its descendants, or else the turn that began with the user's message `seq`, or else the whole conversation. */
export interface ChangeScope {
  agent?: string;
  seq?: number;
  /** Narrows it to one file. */
  path?: string;
}

export interface ChangedFile {
  /** Absolute. */
  path: string;
  status: 'added' | 'modified' | 'deleted';
  /** Summed over its edits. */
  added: number;
  removed: number;
  undone: boolean;
  /** It is only in a worktree so far: it can be reviewed, and there is nothing to undo. */
  unmerged: boolean;
  /** The edits that these figures describe, oldest first. */
  edits: FileChange[];
}

export interface ChangeSummary {
  files: ChangedFile[];
  /** Without undone files, unless all are undone. */
  added: number;
  removed: number;
  canUndo: boolean;
  canRedo: boolean;
  /** Commands or external agents worked in the shared folder, and what they changed is not among `files`. */
  unattributed: boolean;
  /** Of the scope's own agent. `kept` work can be merged or discarded. */
  worktree?: EventOf<'worktree'>['state'];
  conflicts: string[];
}

export function applyChange(state: ConversationState, agent: AgentState, event: EventOf<'change' | 'undo' | 'worktree'>): void {
  if (event.type === 'change') {
    const change = { ...event, turn: state.userTurn, undone: false };
    state.changes.set(event.seq, change);
    agent.changes.push(change);
    // A merge has no call whose result would tell those above.
    if (event.call === undefined) for (const { evidence } of lineage(state, agent).slice(1)) evidence.files.push(event.path);
  } else if (event.type === 'worktree') {
    agent.worktree = event;
    if (event.state === 'active') return;
    // The merge, or the kept work, now stands for the edits made inside it.
    for (const each of subtree(state, agent)) each.changes = each.changes.filter(({ worktree }) => worktree !== agent.id);
    for (const { evidence } of lineage(state, agent).slice(1))
      evidence.files = evidence.files.filter((path) => !path.startsWith(event.cwd));
  } else {
    for (const change of event.changes.flatMap((seq) => state.changes.get(seq) ?? [])) change.undone = event.undone;
    if (event.failed) agent.changes = agent.changes.filter(({ seq }) => !event.changes.includes(seq));
  }
}

function agentsIn(state: ConversationState, { agent: id }: ChangeScope): AgentState[] {
  if (id === undefined) return [...state.agents.values()];
  const agent = state.agents.get(id);
  return agent ? subtree(state, agent) : [];
}

/** Oldest first. */
export function changesIn(state: ConversationState, scope: ChangeScope): Change[] {
  const turn = scope.agent === undefined ? scope.seq : undefined;
  return agentsIn(state, scope)
    .flatMap(({ changes }) => changes)
    .filter((change) => turn === undefined || change.turn === turn)
    .sort((a, b) => a.seq - b.seq);
}

export function byPath<T extends FileChange>(changes: readonly T[]): Map<string, T[]> {
  return groupBy(changes, ({ path }) => path);
}

function lineCounts(parts: readonly { added: number; removed: number }[]): { added: number; removed: number } {
  return {
    added: parts.reduce((sum, { added }) => sum + added, 0),
    removed: parts.reduce((sum, { removed }) => sum + removed, 0),
  };
}

function changedFile(path: string, edits: FileChange[], undone: boolean, unmerged: boolean): ChangedFile {
  const status = edits.at(-1)?.after === null ? 'deleted' : edits[0]?.before === null ? 'added' : 'modified';
  return { path, status, ...lineCounts(edits), undone, unmerged, edits };
}

export function summarizeChanges(state: ConversationState, scope: ChangeScope): ChangeSummary {
  const changes = changesIn(state, scope);
  const isTurn = scope.agent === undefined && scope.seq !== undefined;
  const agents = agentsIn(state, scope);
  const made = [...byPath(changes)].map(([path, all]) => {
    const live = all.filter(({ undone }) => !undone);
    return changedFile(path, live.length > 0 ? live : all, live.length === 0, all[0]?.worktree !== undefined);
  });
  const kept = (isTurn ? [] : agents)
    .flatMap(({ worktree }) => (worktree?.state === 'kept' || worktree?.state === 'active' ? (worktree.files ?? []) : []))
    .map((file) => changedFile(file.path, [file], false, true));
  const files = [...made, ...kept]
    .filter(({ path }) => scope.path === undefined || path === scope.path)
    // A file that was created and deleted again.
    .filter(({ edits }) => edits[0]?.before !== null || edits.at(-1)?.after !== null);
  const live = files.filter(({ undone }) => !undone);
  const worktree = scope.agent === undefined ? undefined : agents[0]?.worktree;
  const sharesFolder = (agent: AgentState): boolean => lineage(state, agent).every(({ isolation }) => !isolation);
  const workedInScope = (agent: AgentState): boolean => !isTurn || (agent.events.at(-1) ?? 0) > (scope.seq ?? 0);
  return {
    files,
    ...lineCounts(live.length > 0 ? live : files),
    canUndo: live.some(({ unmerged }) => !unmerged),
    canRedo: changes.some(({ undone, path }) => undone && (scope.path ?? path) === path),
    unattributed: agents.some((agent) => agent.unattributed && workedInScope(agent) && sharesFolder(agent)),
    worktree: worktree?.state,
    conflicts: worktree?.conflicts ?? [],
  };
}
