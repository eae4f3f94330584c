import type { ToolCall } from '../protocol/events';
import { callFailed } from '../protocol/outcomes';
import { clip } from '../protocol/text';
import { deferred, onAbort } from './abort';
import { CallContext } from './agent-context';
import { type CallResult, failure, invoke, parseInput, resultText } from './invoke';
import type { Prompt } from './model';
import { mayUse, Refusal } from './policy';
import { STRUCTURED_OUTPUT, structuredOutput } from './structured';
import type { AgentContext, Tool } from './tool';

const UNKNOWN_OUTCOME =
  'Shoal was closed while this call ran, so its outcome is unknown. Check what it did before you repeat it.';
const MOVED = ' (the user moved it to the background; a notice will bring its result)';
const WARN_AT_REPEAT = 3;
const STOP_AT_REPEAT = 5;

/** Runs a turn's calls, each as soon as it has streamed and those that it may depend on have finished. */
export class Calls {
  /** Set when the agent keeps repeating a call that fails. */
  stuck?: string;
  #running: Promise<void>[] = [];
  #lastChange?: Promise<unknown>;
  #reads: Promise<void>[] = [];
  #paths: string[] = [];
  readonly #failures = new Map<string, number>();

  constructor(
    private readonly ctx: AgentContext,
    private readonly prompt: Prompt,
  ) {}

  start(seq: number, call: ToolCall, begun = false): void {
    const tool = this.#find(call.name);
    const changes = tool?.effect === 'write' || tool?.effect === 'execute';
    const earlier = changes ? Promise.allSettled([this.#lastChange, ...this.#reads.splice(0)]) : this.#lastChange;
    const run = (): Promise<void> => this.#run(seq, call, tool, begun);
    const running = earlier ? earlier.then(run) : run();
    // Its failure is raised by `finish`.
    const settled = running.catch(() => undefined);
    if (changes) this.#lastChange = settled;
    if (tool?.effect === 'read') this.#reads.push(settled);
    this.#running.push(running);
  }

  /** Waits for every call, and returns the paths that they read or wrote. */
  async finish(): Promise<string[]> {
    const ends = await Promise.allSettled(this.#running.splice(0));
    this.#lastChange = undefined;
    this.#reads = [];
    for (const end of ends) if (end.status === 'rejected') throw end.reason;
    return this.#paths.splice(0);
  }

  #find(name: string): Tool | undefined {
    const { agent, conversation } = this.ctx;
    if (name === STRUCTURED_OUTPUT && agent.schema) return structuredOutput(agent.schema);
    return this.prompt.tools.some((tool) => tool.name === name) ? conversation.harness.tools.get(name) : undefined;
  }

  async #run(seq: number, call: ToolCall, tool: Tool | undefined, begun: boolean): Promise<void> {
    const { conversation, agent, signal } = this.ctx;
    // Its own controller, so that it can outlive the turn as a job.
    const controller = new AbortController();
    const unlink = onAbort(signal, () => controller.abort(signal.reason));
    const ctx = new CallContext(conversation, agent, controller.signal, seq, agent.lastStep?.seq);
    let result: CallResult | undefined;
    try {
      if (begun && !tool?.resume) throw new Error(UNKNOWN_OUTCOME);
      if (!tool) throw this.#unknownTool(call.name);
      const input = parseInput(tool, call.args);
      if (!begun) await this.#gate(tool, input, ctx);
      result = await this.#invoke(tool, input, ctx, controller, begun);
    } catch (error) {
      result = failure(error);
    } finally {
      unlink();
    }
    if (!result) return;
    conversation.jobs.forgetOutput(seq);
    const { error, details, refused, settles } = result;
    const text = resultText(ctx, result) + this.#noteRepeat(call, tool, result);
    conversation.log.append({ type: 'result', agent: agent.id, call: seq, text, error, details, refused, settles });
  }

  async #gate(tool: Tool, input: unknown, ctx: CallContext): Promise<void> {
    const { name, effect } = tool;
    if (name !== STRUCTURED_OUTPUT && !mayUse(ctx.conversation.state, ctx.agent, name)) throw this.#unknownTool(name);
    ctx.signal.throwIfAborted();
    const byName = effect === 'write' || effect === 'execute' ? [{ kind: 'tool' as const, name, effect, input }] : [];
    for (const access of (await tool.access?.(input, ctx)) ?? byName) {
      await ctx.permit(access);
      if ('path' in access) this.#paths.push(access.path);
    }
    ctx.signal.throwIfAborted();
  }

  /** Resolves with nothing when the call has become a job, whose start is then its result. */
  async #invoke(
    tool: Tool,
    input: unknown,
    ctx: CallContext,
    controller: AbortController,
    begun: boolean,
  ): Promise<CallResult | undefined> {
    const { jobs, log } = ctx.conversation;
    const label = begun ? undefined : tool.background?.(input, ctx);
    if (label !== undefined) {
      jobs.adopt({ tool, ctx, controller, label, work: () => invoke(tool, input, ctx, false) });
      return undefined;
    }
    if (!begun) log.append({ type: 'begin', agent: ctx.agent.id, call: ctx.call });
    const running = invoke(tool, input, ctx, begun);
    if (!tool.background) return running;
    const moved = deferred<undefined>();
    const withdraw = jobs.offer(ctx.call, (label) => {
      jobs.adopt({ tool, ctx, controller, label, work: () => running, remark: MOVED });
      moved.resolve(undefined);
    });
    return Promise.race([moved.promise, running.finally(withdraw)]);
  }

  #unknownTool(name: string): Error {
    const { conversation, agent } = this.ctx;
    if (!mayUse(conversation.state, agent, name))
      return new Refusal(`Your role does not have the tool ${name}. Go on without it.`, name);
    const names = this.prompt.tools.map((tool) => tool.name).filter((each) => each !== name);
    return new Error(`There is no tool "${clip(name, 64)}" here. Use one of: ${names.join(', ')}.`);
  }

  #noteRepeat({ name, args }: ToolCall, tool: Tool | undefined, result: CallResult): string {
    if (!callFailed(result)) {
      // After a change, the same call may well go differently.
      if (tool && tool.effect !== 'read' && tool.effect !== 'none') this.#failures.clear();
      return '';
    }
    const count = (this.#failures.get(name + args) ?? 0) + 1;
    this.#failures.set(name + args, count);
    if (count >= STOP_AT_REPEAT) this.stuck = `It repeated the same failing ${name} call ${count} times.`;
    return count >= WARN_AT_REPEAT
      ? `\nThis same call has now failed ${count} times. Do something else: at ${STOP_AT_REPEAT} you are stopped.`
      : '';
  }
}
