import type { Change } from './changes';
import type { AgentSpec, EventOf, Evidence, Outcome, ToolCall, Usage } from './events';
import type { Preset } from './presets';
import type { Run } from './runs';

export const FORMAT = 1;
export const LEAD = 'lead';

export type Mail = Pick<EventOf<'message'>, 'seq' | 'kind' | 'wake' | 'job' | 'section'>;

export interface Spending extends Usage {
  /** In USD, of what has a known price. */
  cost: number;
  /** Some of it has no known price. */
  unpriced: boolean;
}

interface Ending {
  seq: number;
  outcome: Outcome;
  error?: string;
}

/** All that stays in memory of an agent that has ended, so it holds no texts by then. */
export interface AgentState extends AgentSpec {
  id: string;
  /** Of the event that created it. */
  seq: number;
  createdAt: number;
  depth: number;
  children: string[];
  /** Its open children, without those that the user started. */
  working?: Set<string>;
  /** Its events' numbers, in order. */
  events: number[];
  rewinds: EventOf<'rewound'>[];
  inbox: Mail[];
  /** When the mail in its inbox wakes it: at once, or at the ends of these batches. */
  wakes: ('now' | number)[];

  /** It has work that has not ended. */
  open: boolean;
  /** Open agents and holding jobs below it, which keep it from ending. */
  holders: number;
  /** The turn in progress. */
  turn?: number;
  /** The step being streamed. */
  streaming?: number;
  lastStep?: Pick<EventOf<'step'>, 'seq' | 'model' | 'prompt'>;
  /** How the turn's latest step finished, when it called no tool. */
  answered?: 'stop' | 'length';
  /** Calls without a result. */
  calls: Map<number, ToolCall & { begun: boolean }>;
  /** The latest text of the open work. */
  text: string;
  /** The next text replaces `text`. */
  textIsStale: boolean;
  value?: { value: unknown };
  halt?: EventOf<'stop'>;
  lastTurn?: Ending;
  /** Its first end, which is what a waiting call gets, and its latest. */
  firstEnd?: number;
  lastEnd?: Ending;
  /** Its requests that wait for the user. */
  asking: number;

  /** Time spent open, without the stretch that began at `openedAt`. */
  elapsedMs: number;
  openedAt: number;
  spent: Spending;
  /** The size of its context as the server last counted it; 0 after a compaction. */
  contextTokens: number;
  /** Since it last ended, its descendants included. */
  evidence: Evidence;
  /** It ran commands or is external, so some of its changes may be missing from `changes`. */
  unattributed: boolean;
  changes: Change[];
  worktree?: EventOf<'worktree'>;
  records: Map<string, unknown>;
}

export interface JobState extends EventOf<'job'> {
  status: 'running' | EventOf<'job-end'>['status'];
  end?: number;
}

/** Everything that a log says, except the transcripts. */
export interface ConversationState {
  id: string;
  cwd?: string;
  title: string;
  seq: number;
  updatedAt: number;
  /** Work was in progress when its process ended, and waits to be resumed. */
  cutShort: boolean;
  /** It was paused at a limit when it was cut short. */
  cutAtLimit: boolean;
  /** The user's latest message to the lead. */
  userTurn: number;
  preset?: Preset;
  grants: Set<string>;
  prompts: number[];
  agents: Map<string, AgentState>;
  /** How many agents are open. */
  open: number;
  /** The children of each call. */
  started: Map<number, string[]>;
  /** How many members of each batch have not ended. */
  batches: Map<number, number>;
  /** How many children each batch has started. */
  batchSizes: Map<number, number>;
  jobs: Map<string, JobState>;
  runs: Map<number, Run>;
  requests: Map<number, EventOf<'asked'>>;
  changes: Map<number, Change>;
  spent: Spending;
  /** What counts against the limits. */
  budget: { agents: number; tokens: number; cost: number };
}

/** Shared by the agents that have no call open, since even an empty map takes 200 bytes. The fold replaces it before it adds one. */
export const NO_CALLS: AgentState['calls'] = new Map();

export const noSpending = (): Spending => ({ input: 0, cached: 0, output: 0, cost: 0, unpriced: false });
export const noEvidence = (): Evidence => ({ files: [], commands: [], refusals: [] });

export function emptyState(): ConversationState {
  return {
    id: '',
    title: '',
    seq: 0,
    updatedAt: 0,
    cutShort: false,
    cutAtLimit: false,
    userTurn: 0,
    grants: new Set(),
    prompts: [],
    agents: new Map(),
    open: 0,
    started: new Map(),
    batches: new Map(),
    batchSizes: new Map(),
    jobs: new Map(),
    runs: new Map(),
    requests: new Map(),
    changes: new Map(),
    spent: noSpending(),
    budget: { agents: 0, tokens: 0, cost: 0 },
  };
}

/** Every field is named here: V8 turns an object that grows by this many into a hash table of 3 KB. */
export function newAgent(event: EventOf<'agent'>, depth: number): AgentState {
  return {
    parent: event.parent,
    label: event.label,
    provider: event.provider,
    mode: event.mode,
    call: event.call,
    batch: event.batch,
    key: event.key,
    phase: event.phase,
    model: event.model,
    effort: event.effort,
    role: event.role,
    tools: event.tools,
    deniedTools: event.deniedTools,
    ceiling: event.ceiling,
    unconfined: event.unconfined,
    fork: event.fork,
    schema: event.schema,
    isolation: event.isolation,
    id: event.agent,
    seq: event.seq,
    createdAt: event.at,
    depth,
    children: [],
    working: undefined,
    events: [],
    rewinds: [],
    inbox: [],
    wakes: [],
    open: false,
    holders: 0,
    turn: undefined,
    streaming: undefined,
    lastStep: undefined,
    answered: undefined,
    calls: NO_CALLS,
    text: '',
    textIsStale: false,
    value: undefined,
    halt: undefined,
    lastTurn: undefined,
    firstEnd: undefined,
    lastEnd: undefined,
    asking: 0,
    elapsedMs: 0,
    openedAt: event.at,
    spent: noSpending(),
    contextTokens: 0,
    evidence: noEvidence(),
    unattributed: false,
    changes: [],
    worktree: undefined,
    records: new Map(),
  } satisfies Record<keyof AgentState, unknown>;
}
