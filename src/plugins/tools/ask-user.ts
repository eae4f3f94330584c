import * as z from 'zod';
import type { Plugin } from '../../core/plugin';
import { defineTool, type ToolContext } from '../../core/tool';

const input = z.object({
  question: z.string().trim().min(1).max(10_000),
  options: z.array(z.string().trim().min(1)).max(20).optional(),
});

async function run({ question, options = [] }: z.infer<typeof input>, ctx: ToolContext): Promise<string> {
  const { decision, text } = await ctx.ask({ kind: 'question', question, options: [...new Set(options)] });
  if (text?.trim()) return text;
  const why = decision === 'unattended' ? 'Nobody is there to answer.' : 'The user did not answer.';
  throw new Error(`${why} Decide for yourself, and say what you assumed.`);
}

const askUserTool = defineTool({
  name: 'ask_user',
  description: 'Ask the user, and wait for the answer. Only for a decision that you cannot make or look up.',
  effect: 'none',
  input,
  run,
  resume: run,
});

export const askUser: Plugin = (ctx) => void ctx.tools.register(askUserTool);
