import type { Ended, Event, Live } from '../protocol/events';
import type { AgentState } from '../protocol/state';
import { lineage } from '../protocol/tree';
import { type Deferred, deferred, Stopped } from './abort';
import { Activity } from './activity';
import { BaseContext } from './agent-context';
import type { Conversation } from './conversation';
import { endAgent } from './ending';
import type { AgentContext } from './tool';
import { AgentTurn } from './turn';

interface Work {
  controller: AbortController;
  activity: Activity;
  over: Promise<void>;
}

/** Decides from the state alone what each agent does next, so that a resumed tree and a running one take the same path. */
export class Scheduler {
  readonly #work = new Map<string, Work>();
  readonly #firstEnds = new Map<string, Deferred<void>>();

  constructor(private readonly conversation: Conversation) {
    conversation.log.subscribe((event) => this.#react(event));
  }

  activity(agent: string): Activity | undefined {
    return this.#work.get(agent)?.activity;
  }

  async firstEnd(agent: AgentState): Promise<Ended> {
    const { log } = this.conversation;
    if (agent.firstEnd === undefined && !log.suspended) {
      const ended = this.#firstEnds.get(agent.id) ?? deferred();
      this.#firstEnds.set(agent.id, ended);
      await ended.promise;
    }
    if (agent.firstEnd === undefined) throw log.suspended ?? new Error(`${agent.id} has not ended.`);
    return log.read<'ended'>(agent.firstEnd);
  }

  /** Resolves when no agent is at work. */
  async quiet(): Promise<void> {
    while (this.#work.size > 0) await Promise.all([...this.#work.values()].map(({ over }) => over));
  }

  /** Does something for an idle agent in place of a turn. Messages wait until it is over, and an interrupt aborts it. */
  async exclusive<T>(agent: AgentState, task: (ctx: AgentContext) => T | Promise<T>): Promise<T> {
    // An agent that has just ended is still winding up.
    if (!agent.open) await this.#idle(agent.id);
    if (this.#work.has(agent.id) || agent.turn !== undefined)
      throw new Error(`${agent.label} is working. Try again when it has finished.`);
    // Its failure, thrown or rejected, is the caller's, and no fault of the conversation.
    const run = async (signal: AbortSignal): Promise<T> => task(new BaseContext(this.conversation, agent, signal));
    let result!: Promise<T>;
    await this.#begin(agent, (signal) => (result = run(signal)).catch(() => undefined));
    return result;
  }

  abort(agent: string, reason: Error): void {
    this.#work.get(agent)?.controller.abort(reason);
  }

  #schedule(agent: AgentState): void {
    if (this.#work.has(agent.id) || !this.#next(agent)) return;
    void this.#begin(agent, async (signal, activity) => {
      const next = this.#next(agent);
      if (next === 'turn') await new AgentTurn(this.conversation, agent, signal, activity).run();
      if (next === 'end') await endAgent(new BaseContext(this.conversation, agent, signal));
    });
  }

  async #idle(agent: string): Promise<void> {
    for (let work; (work = this.#work.get(agent));) await work.over;
  }

  #next(agent: AgentState): 'turn' | 'end' | undefined {
    const { log, state } = this.conversation;
    if (log.suspended || state.cutShort || !agent.open) return undefined;
    const woken = agent.wakes.some((wake) => wake === 'now' || !state.batches.has(wake));
    if (woken || agent.turn !== undefined) return 'turn';
    return agent.holders === 0 ? 'end' : undefined;
  }

  #begin(agent: AgentState, task: (signal: AbortSignal, activity: Activity) => Promise<unknown>): Promise<void> {
    const { conversation } = this;
    const activity = new Activity(conversation.log, agent.id);
    const work: Work = {
      controller: new AbortController(),
      activity,
      // Deferred, so that whoever logged the cause returns first.
      over: Promise.resolve()
        .then(async () => {
          // A stop that came before the work began counts only if it was meant for this turn.
          if (work.controller.signal.aborted) work.controller = new AbortController();
          if (agent.turn !== undefined && agent.halt) work.controller.abort(new Stopped(agent.halt.by));
          await task(work.controller.signal, activity);
        })
        .catch((error: unknown) => conversation.crash(error))
        .finally(() => {
          activity.setNote(undefined);
          this.#work.delete(agent.id);
          this.#schedule(agent);
        }),
    };
    this.#work.set(agent.id, work);
    return work.over;
  }

  #react(event: Event | Live): void {
    const { conversation } = this;
    switch (event.type) {
      case 'suspended':
        for (const { controller } of this.#work.values()) controller.abort(conversation.log.suspended);
        for (const ended of this.#firstEnds.values()) ended.resolve();
        return this.#firstEnds.clear();
      case 'resumed':
        return conversation.state.agents.forEach((agent) => this.#schedule(agent));
      case 'ended':
        this.#firstEnds.get(event.agent)?.resolve();
        this.#firstEnds.delete(event.agent);
        break;
      case 'message':
      case 'job-end':
      case 'stop':
        break;
      default:
        return;
    }
    for (const agent of lineage(conversation.state, conversation.agent(event.agent))) this.#schedule(agent);
  }
}
