import type { Draft, Event, Live } from '../protocol/events';
import { callFailed } from '../protocol/outcomes';
import type { JobState } from '../protocol/state';
import { oneLine } from '../protocol/text';
import { callSubject, describeCall } from '../protocol/tree';
import { Stopped, stoppedBy } from './abort';
import { CallContext } from './agent-context';
import type { Conversation } from './conversation';
import { type CallResult, failure, invoke, parseInput, resultText } from './invoke';
import { describeOutcome, stillRunning } from './results';
import { Tail } from './tail';
import type { Tool } from './tool';

interface Running {
  job: JobState;
  controller: AbortController;
  over: Promise<void>;
  /** How much of its output the model has read. */
  read: number;
}

interface Adoption {
  tool: Tool;
  ctx: CallContext;
  controller: AbortController;
  label: string;
  work: () => Promise<CallResult>;
  remark?: string;
  before?: Draft[];
}

/** Calls that go on in the background, and the live output of all calls. */
export class Jobs {
  /** By call. */
  readonly #running = new Map<number, Running>();
  readonly #tails = new Map<number, Tail>();
  readonly #movable = new Map<number, (label: string) => void>();

  constructor(private readonly conversation: Conversation) {
    conversation.log.subscribe((event) => this.#relay(event));
  }

  get nextId(): string {
    return `j${this.conversation.state.jobs.size + 1}`;
  }

  /** Whether this call goes on as a job. */
  has(call: number): boolean {
    return this.#running.has(call);
  }

  /** Throws, with what to do, for an unknown id. */
  get(id: string): JobState {
    const job = this.conversation.state.jobs.get(id);
    if (!job) throw new Error(`There is no job "${id}". job_list shows the jobs.`);
    return job;
  }

  output(agent: string, call: number, text: string): void {
    const tail = this.#tails.get(call) ?? new Tail();
    this.#tails.set(call, tail);
    tail.push(text);
    this.conversation.log.show({ type: 'tool-output', agent, call, text });
  }

  /** The latest output of a running call or job. */
  tail(call: number): string {
    return this.#tails.get(call)?.since() ?? '';
  }

  forgetOutput(call: number): void {
    this.#tails.delete(call);
  }

  /** What the model has not read yet. */
  takeOutput({ call }: JobState): string {
    const running = this.#running.get(call);
    const tail = this.#tails.get(call);
    if (!running || !tail) return '';
    const text = tail.since(running.read);
    running.read = tail.length;
    return text;
  }

  /** Resolves when the job is no longer running. */
  async over({ call }: JobState): Promise<void> {
    await this.#running.get(call)?.over;
  }

  async kill(id: string, by = 'user'): Promise<void> {
    const job = this.get(id);
    this.#running.get(job.call)?.controller.abort(new Stopped(by));
    await this.over(job);
  }

  /** Aborts the jobs of these agents, or all. */
  abort(reason: Error, agents?: ReadonlySet<string>): Promise<unknown> {
    const chosen = [...this.#running.values()].filter(({ job }) => agents?.has(job.agent) ?? true);
    for (const { controller } of chosen) controller.abort(reason);
    return Promise.all(chosen.map(({ over }) => over));
  }

  /** Lets the user move a running call to the background, until the returned function is called. */
  offer(call: number, move: (label: string) => void): () => void {
    this.#movable.set(call, move);
    return () => void this.#movable.delete(call);
  }

  canMove(call: number): boolean {
    return this.#movable.has(call);
  }

  move(call: number): void {
    const move = this.#movable.get(call);
    const made = this.conversation.log.read<'output'>(call).call;
    if (!move || !made) throw new Error('That is no longer running in the foreground.');
    this.#movable.delete(call);
    move(callSubject(made) || made.name);
  }

  /** Logs the job with its call's result, in one group with `before`, and then lets `work` go on. Returns the job's id. */
  adopt({ tool, ctx, controller, label, work, remark = '', before = [] }: Adoption): string {
    const { call, batch } = ctx;
    const agent = ctx.agent.id;
    const job = this.nextId;
    this.conversation.log.append(
      ...before,
      { type: 'job', agent, job, call, batch, tool: tool.name, label: oneLine(label, 80), holds: tool.effect === 'delegate' },
      { type: 'result', agent, call, text: `started background ${tool.jobNoun ?? 'job'} ${job}${remark}` },
    );
    this.#watch(this.get(job), ctx, controller, work());
    return job;
  }

  /** Ends the commands that died with the process that ran them. */
  buryCommands(): void {
    for (const { status, holds, agent, job, label } of this.conversation.state.jobs.values()) {
      if (status !== 'running' || holds) continue;
      const text = 'It was ended when Shoal closed, and its outcome is unknown.';
      this.conversation.log.append(
        { type: 'job-end', agent, job, status: 'stopped', text },
        { type: 'message', agent, kind: 'notice', job, wake: 'never', text: `Job ${job} (${label}): ${text}` },
      );
    }
  }

  /** Takes up the jobs that a crash cut off. */
  resume(): void {
    const { conversation } = this;
    this.buryCommands();
    for (const job of conversation.state.jobs.values()) {
      if (job.status !== 'running') continue;
      const agent = conversation.agent(job.agent);
      const controller = new AbortController();
      if (agent.halt?.scope === 'subtree' && agent.halt.seq > job.seq) controller.abort(new Stopped(agent.halt.by));
      const ctx = new CallContext(conversation, agent, controller.signal, job.call, job.batch);
      const resume = async (): Promise<CallResult> => {
        const tool = conversation.harness.tools.get(job.tool);
        if (!tool?.resume) throw new Error(`Shoal was closed while it ran, and ${job.tool} cannot take it up again.`);
        return invoke(tool, parseInput(tool, conversation.log.read<'output'>(job.call).call?.args ?? ''), ctx, true);
      };
      this.#watch(job, ctx, controller, resume().catch(failure));
    }
  }

  #watch(job: JobState, ctx: CallContext, controller: AbortController, work: Promise<CallResult>): void {
    const over = work
      .then((result) => this.#end(job, ctx, result))
      .catch((error: unknown) => this.conversation.crash(error))
      .finally(() => {
        this.#running.delete(job.call);
        this.forgetOutput(job.call);
      });
    this.#running.set(job.call, { job, controller, over, read: 0 });
  }

  #end(job: JobState, ctx: CallContext, result: CallResult): void {
    const { agent, signal } = ctx;
    const by = signal.aborted ? stoppedBy(signal) : result.stoppedBy;
    const status = !callFailed(result) ? 'done' : by === undefined ? 'failed' : 'stopped';
    const text = resultText(
      ctx,
      result.ending === undefined ? result : { text: `${this.takeOutput(job)}\n${result.ending}`.trim() },
    );
    const ending = status === 'failed' ? 'failed.' : describeOutcome({ outcome: status, by });
    this.conversation.log.append(
      { type: 'job-end', agent: agent.id, job: job.job, status, text, details: result.details },
      {
        type: 'message',
        agent: agent.id,
        kind: 'notice',
        job: job.job,
        wake: wakeFor(job, ctx, status),
        text: `Job ${job.job} (${job.label}) ${ending}\n${text}${stillRunning(agent)}`,
      },
    );
  }

  /** A delegating job's output is what its children do. */
  #relay(event: Event | Live): void {
    if (this.#running.size === 0 || (event.type !== 'output' && event.type !== 'ended')) return;
    const { state } = this.conversation;
    const { id, call } = this.conversation.agent(event.agent);
    const running = call === undefined ? undefined : this.#running.get(call);
    if (!running) return;
    const lines =
      event.type === 'ended' ? [describeOutcome(event)] : [event.text?.trim(), event.call && describeCall(event.call, state.cwd)];
    for (const line of lines) if (line) this.output(running.job.agent, running.job.call, `[${id}] ${line}\n`);
  }
}

function wakeFor(job: JobState, { agent, signal }: CallContext, status: JobState['status']): Draft<'message'>['wake'] {
  if (signal.aborted && agent.halt?.scope === 'subtree') return 'never';
  if (job.holds) return status === 'failed' ? 'now' : (job.batch ?? 'now');
  // A command's end is no reason to start an ended child again, and whoever killed one knows of it.
  return status === 'stopped' || (agent.parent && !agent.open) ? 'never' : 'now';
}
