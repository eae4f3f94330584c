import * as z from 'zod';

/** What one round of a ralph loop leaves for the next. */
const handoff = z.object({
  status: z.enum(['continue', 'complete', 'blocked']),
  summary: z.string(),
  evidence: z.array(z.string()),
  nextSteps: z.array(z.string()),
  tried: z.array(z.string()).optional(),
  blocker: z.string().optional(),
});

/** What a workflow or a ralph loop reports about itself. */
export const runUpdate = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('workflow'), name: z.string(), description: z.string(), script: z.string() }),
  z.object({ kind: z.literal('phase'), title: z.string() }),
  z.object({ kind: z.literal('log'), message: z.string() }),
  z.object({ kind: z.literal('ralph'), objective: z.string(), maxRounds: z.number(), check: z.string().optional() }),
  /** Logged again whenever the round gets further, so a resumed loop does nothing twice. */
  z.object({
    kind: z.literal('round'),
    round: z.number(),
    agent: z.string(),
    /** A digest of the workspace as the round found it. */
    before: z.string().optional(),
    handoff: handoff.optional(),
    /** Whether the round changed the workspace. */
    changed: z.boolean().optional(),
    check: z.object({ passed: z.boolean(), output: z.string() }).optional(),
    /** The user was asked after this round, and said to go on. */
    extended: z.object({ advice: z.string().optional() }).optional(),
  }),
  /** `done`, `failed` or `stopped`. In place of `done`, ralph has `complete`, `blocked`, `out of rounds` and `no progress`. */
  z.object({ kind: z.literal('end'), status: z.string() }),
]);
export type RunUpdate = z.infer<typeof runUpdate>;
export type Round = Extract<RunUpdate, { kind: 'round' }>;
export type Handoff = z.infer<typeof handoff>;
