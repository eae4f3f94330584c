import * as z from 'zod';
import type { Plugin, PluginContext } from '../../core/plugin';
import { childResult } from '../../core/results';
import { type ChildRequest, planChild } from '../../core/start';
import type { Tool, ToolContext, ToolResult } from '../../core/tool';

const forkInput = z.object({
  description: z.string().describe('A label of 3-5 words'),
  prompt: z.string().trim().min(1),
  run_in_background: z.boolean().optional(),
  isolation: z.enum(['worktree']).optional().describe('Its own git worktree, merged when done'),
});

const spawnInput = forkInput.extend({
  agent: z.string().optional().describe('A listed role or backend'),
  model: z.string().optional().describe('Only if the user names one'),
});

type Input = z.infer<typeof spawnInput>;

interface Kind {
  name: string;
  provider: string;
  input: z.ZodType<Input>;
  guidance: string;
  /** Whether it runs in the background by default, as a child that takes further messages. */
  continuable(): boolean;
}

function delegation(ctx: PluginContext, { name, provider, input, guidance, continuable }: Kind): Tool<Input> {
  const request = ({ description, prompt, agent, model, isolation, run_in_background = true }: Input): ChildRequest => ({
    label: description,
    prompt,
    agent: agent || provider,
    model,
    isolation,
    mode: continuable() && run_in_background ? 'continuable' : 'awaited',
  });
  const asJob = (call: Input): boolean => !continuable() && call.run_in_background === true;
  const run = async (call: Input, tool: ToolContext): Promise<string | ToolResult> => {
    const child = await tool.start(request(call));
    return child.mode === 'continuable'
      ? `started subagent ${child.id}`
      : childResult(tool.conversation, child, await tool.wait(child));
  };
  return {
    name,
    input,
    guidance,
    effect: 'delegate',
    jobNoun: 'subagent job',
    get description() {
      const running = continuable()
        ? 'Runs in the background, and a notice brings its result; run_in_background: false waits for it.'
        : 'Waits for its result, unless run_in_background makes it a job.';
      return `Start a subagent. ${ctx.subagents.get(provider)?.description} ${running}`;
    },
    available: () => ctx.subagents.get(provider) !== undefined,
    async access(call, tool) {
      // A job answers before it runs, so what cannot start is refused here.
      if (asJob(call)) await planChild(tool, request(call));
      return [];
    },
    background: (call) => (asJob(call) ? call.description : undefined),
    run,
    resume: run,
  };
}

export const subagent: Plugin = (ctx) => {
  const kinds: Kind[] = [
    {
      name: 'subagent',
      provider: 'spawn',
      input: spawnInput,
      guidance: 'Use subagent for everyday parallel work.',
      continuable: () => ctx.settings.subagent.backgroundMode === 'continuable',
    },
    {
      name: 'subagent_fork',
      provider: 'fork',
      input: forkInput,
      guidance: 'Use subagent_fork to build on this conversation.',
      continuable: () => false,
    },
  ];
  for (const kind of kinds) ctx.tools.register(delegation(ctx, kind));
};
