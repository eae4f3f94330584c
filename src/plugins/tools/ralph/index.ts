import * as z from 'zod';
import type { Plugin } from '../../../core/plugin';
import { type Access, mayUse, Refusal } from '../../../core/policy';
import { planChild } from '../../../core/start';
import { defineTool, type ToolContext, type ToolResult } from '../../../core/tool';

const input = z.object({
  objective: z.string().trim().min(1),
  maxRounds: z.int().min(1).optional(),
  check: z.string().trim().optional().describe('A shell command that exits 0 when the objective is met'),
  run_in_background: z.boolean().optional(),
});

export type RalphInput = z.infer<typeof input>;

/** Refuses now what would otherwise fail after a round has been paid for. */
async function vet({ objective, maxRounds = 1, check }: RalphInput, ctx: ToolContext): Promise<Access[]> {
  const { conversation, agent, settings, host } = ctx;
  if (maxRounds > settings.ralph.maxRounds)
    throw new Error(`maxRounds can be at most ${settings.ralph.maxRounds}, which the setting ralph.maxRounds decides.`);
  await planChild(ctx, { label: 'Round 1', prompt: objective, mode: 'awaited' });
  if (!check) return [];
  if (settings.tools.bash === false || !mayUse(conversation.state, agent, 'bash'))
    throw new Refusal('A check is a shell command, and you do not have the bash tool. Leave "check" out.', check);
  // The user is asked when the check is about to run, and not twice for the first round.
  const access: Access = { kind: 'command', command: check };
  const { verdict } = await conversation.harness.policy.decide(access, ctx);
  return verdict === 'ask' && host.interactive ? [] : [access];
}

async function run(call: RalphInput, ctx: ToolContext): Promise<ToolResult> {
  return (await import('./loop')).runRalph(call, ctx);
}

export const ralph: Plugin = ({ tools, subagents }) => {
  tools.register(
    defineTool({
      name: 'ralph',
      description:
        'Pursue one objective in rounds, each a fresh subagent that sees only the objective, the workspace and the last handoff.',
      guidance: 'Use ralph for repeated polishing or debugging, with a check if you can.',
      input,
      effect: 'delegate',
      available: () => subagents.get('spawn') !== undefined,
      access: vet,
      background: ({ objective, run_in_background }) => (run_in_background ? objective : undefined),
      run,
      resume: run,
    }),
  );
};
