// What crosses between the extension and its pages. A page imports only the types.
import * as z from 'zod';
import type { Patch } from './patch';

/** The only commands that a page can run, without their prefix. */
const command = z.enum([
  'addModel',
  'chooseEffort',
  'chooseModel',
  'choosePermissions',
  'compact',
  'configureTools',
  'discardWorktree',
  'export',
  'forkFromHere',
  'history',
  'killJob',
  'mergeWorktree',
  'newConversation',
  'newSubagent',
  'openAgent',
  'openSettings',
  'redo',
  'sendToParent',
  'setKey',
  'showChange',
  'showChanges',
  'showJob',
  'showTrajectory',
  'startRalph',
  'undo',
]);

const seq = z.int().positive();
const text = z.string();
const agent = text;

const target = z.object({ agent, seq, call: seq, job: text, path: text, model: text }).partial();

/** `text` was captured when it was attached; a `path` is read when the message is sent. */
const attachment = z.union([z.object({ label: text, text }), z.object({ label: text, path: text })]);

export const draftImages = z.array(z.object({ mime: text, base64: z.base64() }));

const draft = z.object({
  text,
  attachments: z.array(attachment),
  images: draftImages,
});

const action = <T extends string, S extends z.ZodRawShape>(type: T, shape: S): z.ZodObject<{ type: z.ZodLiteral<T> } & S> =>
  z.object({ type: z.literal(type), ...shape });

export const chatAction = z.discriminatedUnion('type', [
  action('command', { command, target: target.optional() }),
  action('show', { agent }),
  action('expand', { key: text, open: z.boolean() }),
  action('page', { to: z.enum(['earlier', 'later', 'latest']) }),
  /** Whether the user is at the end of the transcript. */
  action('follow', { following: z.boolean() }),
  action('send', { agent, draft }),
  action('saveImages', { draft: text, images: draftImages }),
  action('loadImages', { draft: text }),
  action('resend', { seq, text }),
  action('retry', { agent }),
  action('interrupt', { agent }),
  action('stop', { agent }),
  action('move', { call: seq }),
  action('resume', {}),
  action('answer', { request: seq, decision: z.enum(['allow', 'conversation', 'always', 'deny']), text: text.optional() }),
  action('mentions', { query: text }),
  action('image', { seq, index: z.int().min(0) }),
  action('open', { path: text, line: seq.optional() }),
  action('copy', { text }),
  action('insert', { text }),
]);

export const trajectoryAction = z.discriminatedUnion('type', [
  action('openAgent', { agent }),
  action('select', { seq: seq.optional() }),
  action('toggle', { key: text }),
  action('page', { to: z.enum(['earlier', 'later']) }),
]);

/** `ready` asks for the whole view: at the start, and after a gap in the deltas. */
export const pageMessage = z.union([z.literal('ready'), z.object({ id: z.number(), action: z.unknown() })]);

export type PageMessage = z.infer<typeof pageMessage>;
export type ChatAction = z.infer<typeof chatAction>;
export type TrajectoryAction = z.infer<typeof trajectoryAction>;
export type Command = z.infer<typeof command>;
export type CommandTarget = z.infer<typeof target>;
export type Attachment = z.infer<typeof attachment>;
export type ComposerDraft = z.infer<typeof draft>;

/** A folder's label ends in a slash. */
export interface Mention {
  label: string;
  path: string;
}

export type HostMessage =
  /** Delta 0 holds the whole view. `now` is the host's clock, which may be on another machine. */
  | { type: 'delta'; number: number; now: number; patch: Patch }
  /** Without an id, it says why the view could not be drawn. */
  | { type: 'reply'; id?: number; value?: unknown; error?: string }
  | { type: 'focus'; attachments: Attachment[] };
