// All that the chat page shows. Whatever is named `detail` is there only while the user has that part open.
import type { ChangedFile, ChangeScope } from '../changes';
import type { Ask, Details, Evidence, Outcome } from '../events';
import type { Preset } from '../presets';
import type { Run } from '../runs';
import type { Spending } from '../state';
import type { Status } from '../tree';

export interface Clock {
  startedAt: number;
  elapsedMs: number;
  /** While it runs, the time since then counts too. */
  since?: number;
}

export interface Changes {
  key: string;
  target: ChangeScope;
  files: number;
  added: number;
  removed: number;
  canUndo: boolean;
  canRedo: boolean;
  /** Commands or external agents may have changed more. */
  unattributed: boolean;
  detail?: (Omit<ChangedFile, 'edits'> & { shown: string })[];
}

export interface AgentRow extends Clock {
  /** The agent's id. */
  key: string;
  label: string;
  status: Status;
  outcome?: Outcome;
  /** A tool call, or else what the model is doing. */
  tool?: string;
  phase?: 'thinking' | 'writing' | 'approval' | 'question';
  note?: string;
  until?: number;
  error?: string;
  model?: string;
  /** Its parent runs on another. */
  ownModel: boolean;
  /** Its role, or any provider but the default one. */
  kind?: string;
  readOnly: boolean;
  unconfined: boolean;
  spent: Spending;
  children: number;
  /** It has a turn to interrupt; otherwise only its descendants can be stopped. */
  inTurn: boolean;
  busy: boolean;
  /** The call that waits for it, which can be moved to the background. */
  movable?: number;
  canSendToParent: boolean;
  changes?: Changes;
  worktree?: { state: 'active' | 'kept' | 'merged' | 'discarded'; conflicts: string[] };
  detail?: { brief: string; result?: string; evidence?: Evidence; note?: string; children?: Group };
}

/** Agents shown together. A long list keeps the rows that most need attention until it is opened. */
export interface Group {
  key: string;
  title?: string;
  rows: AgentRow[];
  total: number;
  done: number;
  failed: number;
  busy: number;
  all: boolean;
}

export interface Card extends Clock {
  kind: 'card';
  key: string;
  groups: Group[];
  spent: Spending;
  run?: RunView;
}

export interface RunView {
  kind: 'workflow' | 'ralph';
  title: string;
  description?: string;
  status?: string;
  running: boolean;
  maxRounds?: number;
  check?: string;
  rounds: Run['rounds'];
  lastLog?: string;
  movable?: number;
  job?: string;
  error?: string;
  detail?: { script?: string; logs: string[]; result?: string };
}

export interface MessageItem {
  kind: 'message';
  key: string;
  seq: number;
  /** A `task` is a brief that the user wrote. */
  role: 'user' | 'task' | 'brief' | 'agent';
  from?: { id: string; label: string };
  text: string;
  /** How much of it is not shown. */
  omitted: number;
  attachments: string[];
  images: number;
  /** The agent has not read it yet. */
  queued: boolean;
}

export interface ToolItem {
  kind: 'tool';
  key: string;
  seq: number;
  name: string;
  subject: string;
  /** The file that it works on. */
  path?: string;
  state: 'running' | 'waiting' | 'done' | 'failed' | 'refused' | 'stopped';
  error?: string;
  diffs: (Extract<Details, { kind: 'diff' }>['files'][number] & { undone: boolean })[];
  command?: Omit<Extract<Details, { kind: 'command' }>, 'kind' | 'command'>;
  tail?: string;
  movable: boolean;
  /** Set while it runs in the background. */
  job?: string;
  detail?: { input: string; output: string };
}

export type Item =
  | MessageItem
  | ToolItem
  | Card
  | { kind: 'text'; key: string; seq?: number; text: string }
  | { kind: 'thought'; key: string; ms?: number; live: boolean; detail?: string }
  | { kind: 'notices'; key: string; results: number; first: string; child?: string; detail?: string }
  | { kind: 'compacted'; key: string; summarised: boolean; detail?: string }
  | { kind: 'ending'; key: string; outcome: Outcome; error?: string; canRetry: boolean }
  | { kind: 'evidence'; key: string; evidence: Evidence; note?: string }
  | { kind: 'changes'; key: string; changes: Changes };

export interface RequestView {
  key: number;
  agent: string;
  label: string;
  ask: Ask;
}

export interface ModelView {
  name?: string;
  exists: boolean;
  ready: boolean;
  demo: boolean;
  images: boolean;
  /** Absent when the model has no choice of effort. */
  effort?: string;
  contextWindow?: number;
}

export interface ChatView {
  /** The conversation's id and the agent's. */
  key: string;
  agent: AgentRow;
  /** From the lead down to its parent. */
  ancestors: { key: string; label: string }[];
  /** It runs on Shoal's own loop, so it can be forked and its messages edited. */
  native: boolean;
  items: Item[];
  /** An item to scroll to, each time that `request` changes. */
  reveal?: { item: string; request: number };
  earlier: boolean;
  later: boolean;
  requests: RequestView[];
  waiting: number;
  /** All subagents at work, at any depth. The rows are there only while the bar is open. */
  background: { agents: number; jobs: number; detail?: { agents: Group; jobs: { key: string; label: string }[] } };
  resume?: { reason?: string };
  model: ModelView;
  preset: Preset;
  trusted: boolean;
  hasFolder: boolean;
  contextTokens: number;
  /** CSS variables with the theme's colours for code. */
  tokenColours?: Record<string, string>;
  spent: Spending;
}
