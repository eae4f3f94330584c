import * as z from 'zod';
import { abortable } from '../../core/abort';
import type { Plugin } from '../../core/plugin';
import { defineTool, type ToolContext, type ToolResult } from '../../core/tool';
import type { JobState } from '../../protocol/state';
import { lineage } from '../../protocol/tree';

const DEFAULT_WAIT_MS = 600_000;
/** The most that a timer takes. */
const LONGEST_WAIT_MS = 2 ** 31 - 1;

function owns({ conversation, agent }: ToolContext, job: JobState): boolean {
  return lineage(conversation.state, conversation.agent(job.agent)).includes(agent);
}

function ownJob(ctx: ToolContext, id: string): JobState {
  if (ctx.conversation.state.agents.has(id))
    throw new Error(`${id} is a subagent, not a job. End your turn, and a notice will bring its result.`);
  const job = ctx.conversation.jobs.get(id);
  if (!owns(ctx, job)) throw new Error(`${id} belongs to another agent. job_list shows your jobs.`);
  return job;
}

function report({ conversation, agent }: ToolContext, job: JobState): ToolResult {
  const output = job.end === undefined ? conversation.jobs.takeOutput(job) : conversation.log.read<'job-end'>(job.end).text;
  const settles = job.end !== undefined && job.agent === agent.id ? job.job : undefined;
  return { text: `${output.trimEnd() || '(no new output)'}\n[status: ${job.status}]`, settles };
}

const outputInput = z.object({ job_id: z.string(), wait: z.boolean().optional(), timeout_ms: z.number().positive().optional() });

async function output(
  { job_id, wait, timeout_ms = DEFAULT_WAIT_MS }: z.infer<typeof outputInput>,
  ctx: ToolContext,
): Promise<ToolResult> {
  const job = ownJob(ctx, job_id);
  if (wait) {
    let timer: ReturnType<typeof setTimeout> | undefined;
    const timeout = new Promise((resolve) => (timer = setTimeout(resolve, Math.min(timeout_ms, LONGEST_WAIT_MS))));
    await abortable(Promise.race([ctx.conversation.jobs.over(job), timeout]), ctx.signal).finally(() => clearTimeout(timer));
  }
  return report(ctx, job);
}

const jobOutput = defineTool({
  name: 'job_output',
  description: "A job's new output and status. wait blocks until it ends or timeout_ms passes.",
  guidance: 'A background command may die when you finish: if you need its result, wait for it with job_output.',
  effect: 'none',
  input: outputInput,
  run: output,
  resume: output,
});

const jobKill = defineTool({
  name: 'job_kill',
  description: 'Stop a job.',
  effect: 'none',
  input: z.object({ job_id: z.string() }),
  async run({ job_id }, ctx) {
    const job = ownJob(ctx, job_id);
    await ctx.conversation.jobs.kill(job_id, ctx.agent.id);
    return report(ctx, job);
  },
});

const jobList = defineTool({
  name: 'job_list',
  description: 'List your jobs.',
  effect: 'none',
  input: z.object({}),
  run(_input, ctx) {
    const own = [...ctx.conversation.state.jobs.values()].filter((job) => owns(ctx, job));
    return Promise.resolve(own.map(({ job, status, label }) => `${job} [${status}] ${label}`).join('\n') || 'You have no jobs.');
  },
});

export const jobs: Plugin = (ctx) => {
  for (const tool of [jobOutput, jobKill, jobList]) ctx.tools.register(tool);
};
