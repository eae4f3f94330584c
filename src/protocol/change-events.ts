import * as z from 'zod';
import { agentEvent } from './event-parts';

export const changeEvents = [
  /** One file changed by an agent. `before` and `after` name snapshots; null means that there was no file. */
  agentEvent('change', {
    call: z.number().optional(),
    path: z.string(),
    before: z.string().nullable(),
    after: z.string().nullable(),
    added: z.number(),
    removed: z.number(),
  }),
  /** The user undid these changes, or redid them. */
  agentEvent('undo', { changes: z.array(z.number()), undone: z.boolean() }),
  agentEvent('worktree', {
    /** `kept` holds work that was not merged. */
    state: z.enum(['active', 'kept', 'merged', 'discarded']),
    /** The agent's working folder inside it. */
    cwd: z.string(),
    conflicts: z.array(z.string()).optional(),
  }),
] as const;
