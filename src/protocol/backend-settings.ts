import * as z from 'zod';

/** Names that a role or an ACP agent cannot take. */
export const RESERVED_BACKENDS = ['spawn', 'fork', 'codex', 'claude-code', 'shoal', 'dsh'];

const NAME_RULE = `Give each agent a name without spaces, other than ${RESERVED_BACKENDS.join(', ')}`;
const isFree = (name: string): boolean => /^\S+$/.test(name) && !RESERVED_BACKENDS.includes(name.toLowerCase());

const command = z.string().min(1);
const args = z.array(z.string()).default([]);
const env = z.record(z.string(), z.string()).default({}).describe('Variables to add to its environment, such as its own key.');

const acpAgent = z.strictObject({
  command,
  args,
  env,
  cwd: z.string().min(1).optional().describe('The absolute path of its working folder, where it runs on another machine.'),
});

const program = z.strictObject({
  command: command.optional().describe('The program, if it is not on PATH under its usual name.'),
  args: args.describe("Arguments to put before Shoal's own."),
  env,
});

export const backendSettings = {
  acpAgents: z
    .record(z.string(), acpAgent)
    .refine((agents) => Object.keys(agents).every(isFree), NAME_RULE)
    .default({})
    .describe('Agent Client Protocol agents that can be subagents, by name.'),
  backends: z
    .strictObject({
      codex: program.prefault({}).describe('How Codex is started.'),
      'claude-code': program
        .extend({ sdk: z.string().min(1).optional().describe('The folder of the package @anthropic-ai/claude-agent-sdk.') })
        .prefault({})
        .describe('How Claude Code is started.'),
      dsh: program.prefault({}).describe('How DeepSeek Harness is started.'),
      shoal: program
        .extend({ settings: z.record(z.string(), z.unknown()).default({}).describe('Its own settings.') })
        .prefault({})
        .describe('How a second Shoal is started.'),
    })
    .prefault({}),
};

export type ProgramSettings = z.output<typeof program>;
