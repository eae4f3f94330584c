import type { Answer, Ask, Ended } from '../protocol/events';
import type { RunUpdate } from '../protocol/run-events';
import type { Settings } from '../protocol/settings';
import type { AgentState } from '../protocol/state';
import { onAbort, stoppedBy } from './abort';
import type { Conversation } from './conversation';
import { halt, team } from './halt';
import type { Host } from './host';
import { type Access, permit, type Rights, rightsOf } from './policy';
import { type ChildRequest, startChild } from './start';
import type { AgentContext, ToolContext } from './tool';

export class BaseContext implements AgentContext {
  constructor(
    readonly conversation: Conversation,
    readonly agent: AgentState,
    readonly signal: AbortSignal,
  ) {}

  get host(): Host {
    return this.conversation.harness.host;
  }

  get settings(): Settings {
    return this.conversation.harness.settings;
  }

  get rights(): Rights {
    return rightsOf(this.conversation, this.agent);
  }

  permit(access: Access): Promise<void> {
    return permit(this, access);
  }

  ask(ask: Ask): Promise<Answer> {
    return this.conversation.asks.ask(this.agent.id, ask, this.signal);
  }
}

export class CallContext extends BaseContext implements ToolContext {
  /** The children that this call had started before a crash. */
  #earlier?: Map<string | undefined, AgentState>;

  constructor(
    conversation: Conversation,
    agent: AgentState,
    signal: AbortSignal,
    readonly call: number,
    readonly batch: number | undefined,
  ) {
    super(conversation, agent, signal);
  }

  override ask(ask: Ask): Promise<Answer> {
    return this.conversation.asks.ask(this.agent.id, ask, this.signal, this.call);
  }

  withSignal(signal: AbortSignal): ToolContext {
    return new CallContext(this.conversation, this.agent, signal, this.call, this.batch);
  }

  output(text: string): void {
    this.conversation.jobs.output(this.agent.id, this.call, text);
  }

  progress(update: RunUpdate): void {
    this.conversation.log.append({ type: 'progress', agent: this.agent.id, call: this.call, update });
  }

  async start(request: ChildRequest): Promise<AgentState> {
    const { conversation, call, batch } = this;
    this.#earlier ??= new Map(
      conversation.state.started.get(call)?.map((id) => [conversation.agent(id).key, conversation.agent(id)]),
    );
    return this.#earlier.get(request.key) ?? startChild(this, request, { call, batch });
  }

  async wait(child: AgentState): Promise<Ended> {
    const { conversation, signal } = this;
    const undo = onAbort(signal, () => {
      if (child.firstEnd === undefined && child.halt?.scope !== 'subtree')
        halt(conversation, team(conversation.state, child), stoppedBy(signal));
    });
    try {
      return await conversation.scheduler.firstEnd(child);
    } finally {
      undo();
    }
  }
}
