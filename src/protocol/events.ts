// The stored format. Import types from here freely; the schemas load only when a log is opened.
// A call, a message, a step and a request are each named by the `seq` of their own event.
import * as z from 'zod';
import { changeEvents } from './change-events';
import { agentEvent, event } from './event-parts';
import { PRESETS } from './presets';
import { runUpdate } from './run-events';

const seq = z.number();
const text = z.string();
const jsonObject = z.record(z.string(), z.unknown());

/** `input` is every prompt token, of which `cached` were cache hits. */
const usage = z.object({ input: z.number(), cached: z.number(), output: z.number() });

/** `args` is JSON text, exactly as it goes back to the model. */
const toolCall = z.object({ id: text, name: text, args: text });

const toolSpec = z.object({ name: text, description: text, parameters: jsonObject });

/** `notice` reports a child's or a job's end; `context` is the harness speaking. */
const messageKind = z.enum(['user', 'brief', 'agent', 'notice', 'context']);

/** Only `done` is a success. */
const outcome = z.enum(['done', 'stopped', 'failed', 'cut-off', 'empty']);

/** What the UI shows for a tool's result, beside its text. */
export const detailsSchema = z.discriminatedUnion('kind', [
  z.object({
    kind: z.literal('diff'),
    /** `patch` is a short unified diff without file headers; `change` is absent when Shoal did not make the change itself. */
    files: z.array(z.object({ path: text, added: z.number(), removed: z.number(), patch: text, change: seq.optional() })),
  }),
  z.object({
    kind: z.literal('command'),
    command: text,
    exitCode: z.number().nullable(),
    scope: z.enum(['sandbox', 'network', 'unconfined', 'external']),
    outputFile: text.optional(),
  }),
]);

/** The harness's own record of what an agent and its descendants did. */
const evidence = z.object({
  files: z.array(text),
  commands: z.array(z.object({ command: text, exitCode: z.number().nullable() })),
  refusals: z.array(text),
});

export const askSchema = z.discriminatedUnion('kind', [
  z.object({
    kind: z.literal('approval'),
    /** Completes "<agent> wants to …". */
    title: text,
    /** The command, path or URL. */
    detail: text,
    reason: text.optional(),
    /** What "Allow for this conversation" would grant to the whole tree. If it is `implied`, a plain "Allow" grants it too. */
    grant: z.object({ key: text, label: text, implied: z.boolean().optional() }).optional(),
    /** What "Always" would save. */
    rule: z.object({ key: text, label: text }).optional(),
  }),
  z.object({ kind: z.literal('question'), question: text, options: z.array(text) }),
  /** The tree waits. `allow` goes on, and `deny` stops everything. */
  z.object({ kind: z.literal('pause'), cause: z.enum(['limit', 'key', 'balance']), message: text, model: text.optional() }),
]);

const answer = z.object({
  decision: z.enum(['allow', 'conversation', 'always', 'deny', 'withdrawn', 'unattended']),
  /** The answer to a question, or the reason for a refusal. */
  text: text.optional(),
});

const agentSpec = {
  parent: text.optional(),
  label: text,
  provider: text,
  /**
   * Who hears of its end: the call that started it (`awaited`), its parent's inbox (`continuable`),
   * or only the user (`detached`, which the lead is too).
   */
  mode: z.enum(['awaited', 'continuable', 'detached']),
  call: seq.optional(),
  /** The step that started it. */
  batch: seq.optional(),
  /** Tells apart the children of one call, so that a resumed call finds them again. */
  key: text.optional(),
  phase: text.optional(),
  model: text.optional(),
  effort: text.optional(),
  role: text.optional(),
  /** Tool names, which may end in `*`. These three narrow its descendants too. */
  tools: z.array(text).optional(),
  deniedTools: z.array(text).optional(),
  ceiling: z.enum(PRESETS).optional(),
  /** The backend is outside Shoal's control. */
  unconfined: z.boolean().optional(),
  fork: z.object({ agent: text, seq }).optional(),
  /** The JSON Schema of the value that it owes. */
  schema: jsonObject.optional(),
  isolation: text.optional(),
};

export const eventSchema = z.discriminatedUnion('type', [
  event('conversation', { format: z.number(), id: text, cwd: text.optional() }),
  event('renamed', { title: text }),
  event('prompt', { system: text, tools: z.array(toolSpec) }),
  event('preset', { preset: z.enum(PRESETS) }),
  event('grant', { key: text, revoked: z.boolean().optional() }),
  /** The user lets the tree spend another budget. */
  event('budget', {}),
  event('resumed', {}),

  agentEvent('agent', agentSpec),
  agentEvent('configured', { model: text.optional(), effort: text.optional() }),
  /** Lands in the agent's inbox. */
  agentEvent('message', {
    kind: messageKind,
    /** The agent that wrote it, or that a notice is about. */
    from: text.optional(),
    text,
    /** Files, selections and problems: the model reads `text`, and the chat shows `label`. */
    attachments: z.array(z.object({ label: text, text })).optional(),
    images: z.array(z.object({ mime: text, file: text })).optional(),
    /** Whether it wakes an idle agent: at once, never, or when that batch has ended. */
    wake: z.union([z.enum(['now', 'never']), seq]),
    job: text.optional(),
    /** Names standing context. The latest text of each name survives compaction. */
    section: text.optional(),
  }),
  agentEvent('delivered', { messages: z.array(seq) }),
  agentEvent('turn', {}),
  /** A model request starts. External agents have no steps. */
  agentEvent('step', { model: text, effort: text.optional(), prompt: seq }),
  /** What the agent wrote since its last output. A call is committed from here on. */
  agentEvent('output', {
    reasoning: text.optional(),
    thoughtMs: z.number().optional(),
    /** An external agent starts a new message here. */
    fresh: z.boolean().optional(),
    text: text.optional(),
    call: toolCall.optional(),
  }),
  agentEvent('step-end', {
    /** Absent when the stream broke or was stopped. */
    finish: z.enum(['stop', 'length']).optional(),
    error: text.optional(),
    usage: usage.optional(),
    /** In USD; absent when the price is unknown. */
    cost: z.number().optional(),
    /** Only this origin gets the step's reasoning and `native` data back. */
    origin: text.optional(),
    native: z.unknown().optional(),
  }),
  /** Spending outside a step: a summary, or an external agent's work. */
  agentEvent('usage', { usage, cost: z.number().optional() }),
  /** The call has passed the gate, and may have effects from here on. */
  agentEvent('begin', { call: seq }),
  agentEvent('result', {
    call: seq,
    text,
    error: z.boolean().optional(),
    details: detailsSchema.optional(),
    /** What the gate or the user refused. */
    refused: text.optional(),
    /** This result hands over that job's end, so its notice is dropped. */
    settles: text.optional(),
  }),
  agentEvent('value', { value: z.unknown() }),
  agentEvent('progress', { call: seq, update: runUpdate }),
  /** A plugin's own durable note. The latest of each name is kept. */
  agentEvent('record', { name: text, data: z.unknown().optional() }),
  agentEvent('turn-end', { outcome, error: text.optional() }),
  /** Idle, with nothing to read and nothing running below it. A message starts it again. */
  agentEvent('ended', {
    outcome,
    text,
    value: z.unknown().optional(),
    error: text.optional(),
    /** `user`, or the agent that stopped it. */
    by: text.optional(),
    evidence,
    /** What became of its worktree. */
    note: text.optional(),
  }),
  agentEvent('stop', { scope: z.enum(['turn', 'subtree']), by: text }),
  /** Context before `before` is replaced by the summary or, without one, loses its tool output. */
  agentEvent('compacted', { before: seq, summary: text.optional() }),
  /** The agent forgets its own events from `to` on, and its inbox then holds the `unread` messages. */
  agentEvent('rewound', {
    to: seq,
    unread: z.array(z.object({ seq, kind: messageKind, job: text.optional(), section: text.optional() })),
  }),

  agentEvent('asked', { call: seq.optional(), ask: askSchema }),
  agentEvent('answered', { request: seq, answer }),

  /** A call goes on in the background. One that `holds` keeps its agent from ending, and can be resumed. */
  agentEvent('job', { job: text, call: seq, tool: text, label: text, holds: z.boolean(), batch: seq.optional() }),
  agentEvent('job-end', { job: text, status: z.enum(['done', 'failed', 'stopped']), text, details: detailsSchema.optional() }),

  ...changeEvents,
]);

export type Event = z.infer<typeof eventSchema>;
export type EventOf<T extends Event['type']> = Extract<Event, { type: T }>;

/** What keeps this from being an event, if anything. */
export function faultOf(json: unknown): string | undefined {
  const { error } = eventSchema.safeParse(json);
  return error?.issues.map(({ path, message }) => `${path.join('.')}: ${message}`).join('; ');
}

type Unstamped<E> = E extends unknown ? Omit<E, 'seq' | 'at' | 'more'> : never;
/** An event before the log has numbered it. */
export type Draft<T extends Event['type'] = Event['type']> = Unstamped<EventOf<T>>;

export type Usage = z.infer<typeof usage>;
export type ToolCall = z.infer<typeof toolCall>;
export type ToolSpec = z.infer<typeof toolSpec>;
export type Outcome = z.infer<typeof outcome>;
export type Details = z.infer<typeof detailsSchema>;
export type Evidence = z.infer<typeof evidence>;
export type Ask = z.infer<typeof askSchema>;
export type Answer = z.infer<typeof answer>;
export type AgentSpec = z.infer<z.ZodObject<typeof agentSpec>>;
export type Ended = EventOf<'ended'>;

/** Shown, never stored. */
export type Live =
  | { type: 'delta'; agent: string; channel: 'text' | 'reasoning'; text: string }
  /** The agent's `note` changed, or its unlogged text was dropped. */
  | { type: 'activity'; agent: string }
  | { type: 'tool-output'; agent: string; call: number; text: string }
  /** Work has ceased, and `resume` can take it up. */
  | { type: 'suspended'; reason: string };
