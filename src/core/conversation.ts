import type { Answer, Draft, Ended, Event, Live } from '../protocol/events';
import { cutShort } from '../protocol/fold';
import type { Preset } from '../protocol/presets';
import { type AgentState, type ConversationState, LEAD } from '../protocol/state';
import { messageOf, oneLine } from '../protocol/text';
import { descendants, isBusy, subtree } from '../protocol/tree';
import { Stopped } from './abort';
import type { Activity } from './activity';
import { BaseContext } from './agent-context';
import { Asks } from './asks';
import { prepareSources } from './briefing';
import { compact } from './compaction';
import { Contexts } from './contexts';
import { halt, team } from './halt';
import type { Harness } from './harness';
import { Jobs } from './jobs';
import { aside, Log, Suspended } from './log';
import { Prompts } from './prompt';
import { rewound } from './rewind';
import { Scheduler } from './scheduler';
import { type ChildRequest, startChild } from './start';
import type { LogFile } from './storage';
import type { AgentContext } from './tool';
import { callTool } from './user-call';
import { type ForkRequest, planFork, resultForParent } from './user-children';
import { noteForParent, type UserMessage, userMessage } from './user-message';

/** One lead with its descendants. Its methods are what a user can do. */
export class Conversation {
  readonly log: Log;
  readonly contexts: Contexts;
  readonly scheduler: Scheduler;
  readonly jobs: Jobs;
  readonly asks = new Asks(this);
  readonly prompts = new Prompts(this);
  #resuming?: Promise<void>;
  #closing?: Promise<void>;
  #closed = false;

  constructor(
    readonly harness: Harness,
    readonly id: string,
    file: LogFile,
    readonly state: ConversationState,
  ) {
    cutShort(state);
    this.log = new Log(
      file,
      state,
      (event) => harness.plugins.vet(event),
      (error) => harness.host.warn(`A listener failed: ${messageOf(error)}`),
    );
    this.contexts = new Contexts(this.log);
    this.scheduler = new Scheduler(this);
    this.jobs = new Jobs(this);
    this.subscribe((event) => {
      if (event.type === 'suspended') void this.jobs.abort(new Suspended(event.reason));
    });
  }

  get lead(): AgentState {
    return this.agent(LEAD);
  }

  /** True from the moment that `close` is called. */
  get closed(): boolean {
    return this.#closed;
  }

  agent(id: string): AgentState {
    const agent = this.state.agents.get(id);
    if (!agent) throw new Error(`There is no agent "${id}".`);
    return agent;
  }

  /** Every event once it is logged, and live text as it streams. */
  subscribe(listener: (event: Event | Live) => void): () => void {
    return this.log.subscribe(listener);
  }

  /** What a working agent has written and not logged yet, and its note. */
  activity(agent: string): Activity | undefined {
    return this.scheduler.activity(agent);
  }

  /** An agent's latest end. */
  result(agent = LEAD): Ended | undefined {
    const { lastEnd } = this.agent(agent);
    return lastEnd && this.log.read<'ended'>(lastEnd.seq);
  }

  /** For work that the user asks for on an agent's behalf. */
  contextOf(agent: string, signal = new AbortController().signal): AgentContext {
    return new BaseContext(this, this.agent(agent), signal);
  }

  /** Resolves once the message is logged. A busy agent reads it at its next step, and a tree that was cut short resumes. */
  async send(message: string | UserMessage, to = LEAD): Promise<void> {
    const agent = this.agent(to);
    const draft = userMessage(this, agent, message);
    if (this.#needsResume()) await this.resume();
    this.#accept(draft, ...noteForParent(agent, draft.text));
  }

  /** Tells an agent something at its next step, without waking it. */
  tell(agent: string, text: string): void {
    this.log.append(aside(agent, text));
  }

  /** Lets an agent that failed or was stopped go on. */
  async retry(agent = LEAD): Promise<void> {
    if (this.#needsResume()) return this.resume();
    this.log.append({ ...aside(agent, 'Go on from where you stopped.'), wake: 'now' });
  }

  /** Replaces one of the user's messages: its agent stops, and forgets that message and all that followed. Files stay as they are. */
  async resend(seq: number, message: string | UserMessage): Promise<void> {
    const old = this.log.read(seq);
    if (old.type !== 'message' || old.kind !== 'user') throw new Error('Only your own messages can be edited.');
    const agent = this.agent(old.agent);
    if (!this.harness.isNative(agent)) {
      throw new Error(`${agent.provider} keeps its own history, so its messages cannot be edited. Send a new one.`);
    }
    const draft = { attachments: old.attachments, images: old.images, ...userMessage(this, agent, message) };
    if (this.#needsResume()) await this.resume();
    halt(this, team(this.state, agent), 'user');
    await this.#until(() => !agent.open && agent.holders === 0);
    await this.scheduler.exclusive(agent, () =>
      this.#accept(rewound(this, agent, seq), draft, ...noteForParent(agent, draft.text)),
    );
  }

  /** Ends only the agent's current turn. Returns its descendants that go on. */
  interrupt(id = LEAD, by = 'user'): AgentState[] {
    const agent = this.agent(id);
    if (agent.turn !== undefined) this.log.append({ type: 'stop', agent: id, scope: 'turn', by });
    this.scheduler.abort(id, new Stopped(by));
    return descendants(this.state, agent).filter(({ open, halt }) => open && halt?.scope !== 'subtree');
  }

  /** Stops an agent with all its descendants and their jobs; by default, everything. */
  stop(id = LEAD): void {
    halt(this, subtree(this.state, this.agent(id)), 'user');
    if (id === LEAD && this.state.cutShort && !this.log.suspended) this.resume().catch((error: unknown) => this.crash(error));
  }

  answer(request: number, answer: Answer): void {
    this.asks.answer(request, answer);
  }

  /** Starts a child for the user. Its parent hears nothing of it until `sendToParent`. */
  async start(request: Omit<ChildRequest, 'mode'>, parent = LEAD): Promise<AgentState> {
    if (this.#needsResume()) await this.resume();
    const ctx = this.contextOf(parent);
    await prepareSources(ctx);
    this.#entitle(request.label || request.prompt);
    return startChild(ctx, { ...request, mode: 'detached' });
  }

  async fork(request: ForkRequest): Promise<AgentState> {
    return this.start(await planFork(this, request), request.parent);
  }

  /** Hands a child's latest result to its parent, and wakes it. */
  async sendToParent(id: string): Promise<void> {
    const draft = resultForParent(this, this.agent(id));
    if (this.#needsResume()) await this.resume();
    this.#accept(draft);
  }

  /** Runs a tool as a job of the lead, with no model request, and returns the job's id. */
  async runTool(name: string, input: unknown, label: string): Promise<string> {
    if (this.#needsResume()) await this.resume();
    this.#entitle(label);
    return callTool(this, name, input, label);
  }

  /** Shrinks an idle agent's context. Returns whether there was anything to drop. */
  compact(id = LEAD): Promise<boolean> {
    const agent = this.agent(id);
    return this.scheduler.exclusive(agent, async (ctx) => {
      if (!agent.lastStep) return false;
      const fit = { model: this.harness.model(agent.model), prompt: this.prompts.at(agent.lastStep.prompt) };
      return compact(ctx, { ...fit, context: await this.contexts.at(agent, this.state.seq) }, 'manual');
    });
  }

  setModel(choice: { model?: string; effort?: string }, agent = LEAD): void {
    if (choice.model !== undefined) this.harness.model(choice.model);
    this.log.append({ type: 'configured', agent, ...choice });
    this.asks.recheckPauses();
  }

  setPreset(preset: Preset): void {
    this.log.append({ type: 'preset', preset });
  }

  rename(title: string): void {
    this.log.append({ type: 'renamed', title: oneLine(title, 120) });
    this.log.sync();
  }

  /** Takes up the whole tree after a reload, a crash or a failed write. */
  resume(): Promise<void> {
    return (this.#resuming ??= this.#resume().finally(() => (this.#resuming = undefined)));
  }

  /** Resolves when the whole tree is idle, or suspended. Background commands hold up nothing. */
  idle(): Promise<void> {
    return this.#until(() => !isBusy(this.state));
  }

  /** Sends a message, and resolves with the lead's answer when the whole tree is idle. */
  async run(message: string | UserMessage): Promise<Ended> {
    await this.send(message);
    await this.idle();
    const ended = this.result();
    if (this.log.suspended || !ended) throw this.log.suspended ?? new Error('The lead gave no answer.');
    return ended;
  }

  /** A fault in Shoal itself suspends the conversation, rather than leave it in a state that the log does not describe. */
  crash(error: unknown): void {
    this.log.suspend(`Shoal met an internal error: ${messageOf(error)}. The conversation can be resumed.`);
  }

  /** Ends all work and processes, and frees the lock. Work in progress can be resumed later. */
  close(): Promise<void> {
    return (this.#closing ??= this.#close());
  }

  async #close(): Promise<void> {
    this.#closed = true;
    this.log.suspend('The conversation was closed.');
    this.log.sync();
    // The lock goes first: after a reload, the next window opens this conversation at once.
    this.harness.forget(this);
    await this.log.file.close();
    await Promise.all([this.#drain(), ...this.harness.subagents.list().map(async (provider) => provider.release?.(this.id))]);
  }

  /** Logs what the user has sent. The flush also makes this the conversation that `--continue` finds after a crash. */
  #accept(...drafts: Draft[]): void {
    this.log.append(...drafts);
    this.log.sync();
    this.asks.recheckPauses();
  }

  #needsResume(): boolean {
    return this.state.cutShort || this.log.suspended !== undefined;
  }

  async #resume(): Promise<void> {
    if (!this.#needsResume()) return;
    const { suspended } = this.log;
    if (suspended) await this.#drain();
    // Children resume before the lead has begun its turn, and need their roles and tools too.
    await prepareSources(this.contextOf(LEAD));
    if (this.#closed) throw new Error('The conversation is closed. Open it again to go on.');
    // A Ctrl+C that came meanwhile stands.
    if (this.log.suspended === suspended) this.log.suspended = undefined;
    this.log.append({ type: 'resumed' });
    this.jobs.resume();
  }

  async #drain(): Promise<void> {
    await Promise.all([this.scheduler.quiet(), this.jobs.abort(this.log.suspended ?? new Stopped('user'))]);
  }

  #entitle(title: string): void {
    if (!this.state.title) this.rename(oneLine(title, 60));
  }

  #until(condition: () => boolean): Promise<void> {
    return new Promise((resolve) => {
      const check = (): void => {
        if (!condition() && !this.log.suspended) return;
        unsubscribe();
        resolve();
      };
      const unsubscribe = this.subscribe(check);
      check();
    });
  }
}
