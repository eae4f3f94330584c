import * as z from 'zod';
import { agentEvent } from './event-parts';

/** `before` and `after` name snapshots; null means that there was no file. */
const fileChange = z.object({
  path: z.string(),
  before: z.string().nullable(),
  after: z.string().nullable(),
  added: z.number(),
  removed: z.number(),
});

export type FileChange = z.infer<typeof fileChange>;

export const changeEvents = [
  /** One file changed by an agent. */
  agentEvent('change', {
    ...fileChange.shape,
    call: z.number().optional(),
    /** Where the file was moved from. The two halves of a move are undone together. */
    from: z.string().optional(),
    /** The outermost folder that was made for it. */
    folder: z.string().optional(),
    /** The agent in whose worktree the file lies. */
    worktree: z.string().optional(),
  }),
  /** The user undid these changes, or redid them. With `failed`, they were logged but could not be written. */
  agentEvent('undo', { changes: z.array(z.number()), undone: z.boolean(), failed: z.literal(true).optional() }),
  agentEvent('worktree', {
    /** `kept` holds work that was not merged. */
    state: z.enum(['active', 'kept', 'merged', 'discarded']),
    /** The agent's working folder inside it. */
    cwd: z.string(),
    /** The kept work, with paths as they are in the parent's folder. */
    files: z.array(fileChange).optional(),
    conflicts: z.array(z.string()).optional(),
    /** What the parent is told. */
    note: z.string().optional(),
  }),
] as const;
