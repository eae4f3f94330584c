import * as z from 'zod';
import type { Plugin } from '../../../core/plugin';
import type { ToolContext, ToolResult } from '../../../core/tool';

const input = z.object({
  script: z.string().min(1).max(200_000),
  meta: z.object({ name: z.string(), description: z.string().optional() }),
  args: z.unknown().optional().describe('Any JSON, given to the script as args'),
  run_in_background: z.boolean().optional(),
});

export type WorkflowInput = z.infer<typeof input>;

const DESCRIPTION = `Run a JavaScript script that fans work out to subagents. The script is the body of an async function, and returns one JSON value, which is all you see. It has no files, network, timers or imports: the subagents do the work. It has args and:
- await agent(prompt, {label, phase, schema, model, agent, isolation}): a fresh subagent's final text or, given a JSON Schema, a value that fits it. null if it failed. It sees only the prompt. Options are optional; isolation: "worktree" is for parallel writers.
- await parallel([() => agent(…), …]): results in order.
- await pipeline(items, ...stages): each item goes through the stages without waiting for the others; a stage is (previous, item, index) => …. In both, a function that throws gives null.
- phase(title), log(message): progress for the user.
At most 1000 agents. Example:
const found = await pipeline(args.files, (file) => agent(\`List the bugs in \${file}\`, {label: file, schema: {type: "array", items: {type: "string"}}}));
return args.files.map((file, i) => ({file, bugs: found[i]}));`;

async function run(call: WorkflowInput, ctx: ToolContext): Promise<ToolResult> {
  return (await import('./run')).runWorkflow(call, ctx);
}

export const workflow: Plugin = ({ tools }) => {
  tools.register({
    name: 'workflow',
    description: DESCRIPTION,
    guidance: 'Use workflow for large, structured batches.',
    input,
    effect: 'delegate',
    optIn: true,
    background: ({ meta, run_in_background }: WorkflowInput) => (run_in_background ? meta.name || 'workflow' : undefined),
    run,
    resume: run,
  });
};
