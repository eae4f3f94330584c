import { frame } from '../protocol/context';
import type { Draft, Usage } from '../protocol/events';
import type { AgentState } from '../protocol/state';
import { messageOf } from '../protocol/text';
import type { Activity } from './activity';
import { BaseContext } from './agent-context';
import { budgetPause } from './budget';
import type { Conversation } from './conversation';
import { aside } from './log';
import { loop } from './loop';
import type { Turn, TurnEnd } from './provider';
import { bound } from './results';

const MOST_SHOWN_CHARS = 20_000;
const RESUMED = 'Shoal was closed during your last turn. Check what is already done, and finish the task.';

/** One turn of any agent, from its `turn` event to its `turn-end`. */
export class AgentTurn extends BaseContext implements Turn {
  readonly resumed: boolean;
  readonly #undos: (() => void)[] = [];

  constructor(
    conversation: Conversation,
    agent: AgentState,
    signal: AbortSignal,
    readonly activity: Activity,
  ) {
    super(conversation, agent, signal);
    this.resumed = agent.turn !== undefined;
  }

  async run(): Promise<void> {
    const { conversation, agent, signal } = this;
    if (!this.resumed) conversation.log.append({ type: 'turn', agent: agent.id });
    const end = await this.#work().catch((error: unknown): TurnEnd => ({ outcome: 'failed', error: messageOf(error) }));
    for (const undo of this.#undos) undo();
    // A turn that had its answer before the stop came is done all the same.
    const { outcome, error } = signal.aborted && end.outcome !== 'done' ? { outcome: 'stopped' as const, error: undefined } : end;
    const broken: Draft[] = agent.streaming === undefined ? [] : [{ type: 'step-end', agent: agent.id }];
    const unfinished = this.#closeCalls('The turn ended before this call did, so its outcome is unknown.');
    conversation.log.append(...this.activity.flush(), ...broken, ...unfinished, {
      type: 'turn-end',
      agent: agent.id,
      outcome,
      error,
    });
    conversation.log.sync();
  }

  loop(): Promise<TurnEnd> {
    return loop(this);
  }

  /** Moves the inbox into the agent's context, standing context first. Returns the messages' numbers. */
  deliver(): number[] {
    const { id, inbox } = this.agent;
    const messages = [...inbox.filter(({ section }) => section), ...inbox.filter(({ section }) => !section)].map(
      ({ seq }) => seq,
    );
    if (messages.length > 0) this.conversation.log.append(...this.activity.flush(), { type: 'delivered', agent: id, messages });
    return messages;
  }

  take(): string {
    return this.deliver()
      .map((seq) => frame(this.conversation.log.read<'message'>(seq)))
      .join('\n\n');
  }

  onMessage(listener: () => void): void {
    this.#undos.push(
      this.conversation.log.subscribe((event) => {
        if (event.type === 'message' && event.agent === this.agent.id && event.wake !== 'never') listener();
      }),
    );
  }

  write(channel: 'text' | 'reasoning', delta: string): void {
    this.activity.write(channel, delta);
  }

  newMessage(): void {
    this.conversation.log.append(...this.activity.flush(), { type: 'output', agent: this.agent.id, fresh: true });
  }

  discard(): void {
    this.activity.discard();
  }

  call(name: string, input: unknown): number {
    const { log, state } = this.conversation;
    return log.append(...this.activity.flush({ id: `call_${state.seq + 1}`, name, args: JSON.stringify(input ?? {}) }));
  }

  callOutput(call: number, text: string): void {
    if (this.agent.calls.has(call)) this.conversation.jobs.output(this.agent.id, call, text);
  }

  result(call: number, result: Parameters<Turn['result']>[1]): void {
    const { conversation, agent } = this;
    if (!agent.calls.has(call)) return;
    conversation.jobs.forgetOutput(call);
    conversation.log.append({
      type: 'result',
      agent: agent.id,
      call,
      ...result,
      text: bound(conversation, result.text, MOST_SHOWN_CHARS),
    });
  }

  usage(usage: Usage, cost?: number): void {
    this.conversation.log.append({ type: 'usage', agent: this.agent.id, usage, cost });
  }

  note(text: string | undefined): void {
    this.activity.setNote(text);
  }

  record(name: string, data: unknown): void {
    this.conversation.log.append({ type: 'record', agent: this.agent.id, name, data });
  }

  async #work(): Promise<TurnEnd> {
    const { conversation, agent } = this;
    const { harness, log } = conversation;
    if (!agent.parent) return this.loop();
    const provider = harness.subagents.get(agent.provider);
    if (!provider)
      throw new Error(`The provider "${agent.provider}" is not loaded. Switch its plugin on, then send a message to go on.`);
    if (agent.isolation) await harness.isolation(agent.isolation).enter(this);
    if (provider.capabilities.native) return provider.turn(this);

    this.signal.throwIfAborted();
    if (agent.unconfined && this.rights.preset === 'read-only')
      throw new Error('Shoal cannot confine it, and the rights are now read-only.');
    if (this.resumed && agent.inbox.every(({ kind }) => kind !== 'brief')) {
      const closed = this.#closeCalls('Shoal was closed while this call ran, so its outcome is unknown.');
      log.append(...closed, aside(agent.id, RESUMED));
    }
    for (let pause; (pause = budgetPause(this, 'request'));) await pause;
    const end = await provider.turn(this);
    const silent = !this.activity.text && agent.textIsStale;
    return end.outcome === 'done' && silent ? { outcome: 'empty' } : end;
  }

  #closeCalls(why: string): Draft[] {
    return [...this.agent.calls.keys()].map((call) => {
      this.conversation.jobs.forgetOutput(call);
      return { type: 'result', agent: this.agent.id, call, error: true, text: `Error: ${why}` };
    });
  }
}
