import * as z from 'zod';

const program = z.strictObject({
  command: z.string().min(1),
  args: z.array(z.string()).default([]),
  env: z.record(z.string(), z.string()).default({}),
});

export const backendSettings = {
  acpAgents: z.record(z.string(), program).default({}).describe('Agent Client Protocol agents that can be subagents, by name.'),
};

/** Names that a role cannot take. */
export const RESERVED_BACKENDS = ['spawn', 'fork', 'codex', 'claude-code', 'shoal', 'dsh'];
