import * as z from 'zod';

/** What a workflow or a ralph loop reports about itself. */
export const runUpdate = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('workflow'), name: z.string(), description: z.string(), script: z.string() }),
  z.object({ kind: z.literal('phase'), title: z.string() }),
  z.object({ kind: z.literal('log'), message: z.string() }),
  z.object({ kind: z.literal('ralph'), objective: z.string(), maxRounds: z.number(), check: z.string().optional() }),
  z.object({
    kind: z.literal('round'),
    round: z.number(),
    agent: z.string(),
    handoff: z
      .object({
        status: z.enum(['continue', 'complete', 'blocked']),
        summary: z.string(),
        evidence: z.array(z.string()),
        nextSteps: z.array(z.string()),
        tried: z.array(z.string()).optional(),
        blocker: z.string().optional(),
      })
      .optional(),
    check: z.object({ passed: z.boolean(), output: z.string() }).optional(),
  }),
  z.object({ kind: z.literal('end'), status: z.string() }),
]);
export type RunUpdate = z.infer<typeof runUpdate>;
