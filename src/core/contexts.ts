import { setImmediate as breathe } from 'node:timers/promises';
import { Context, type ModelMessage } from '../protocol/context';
import { type AgentState, LEAD } from '../protocol/state';
import { oneLine } from '../protocol/text';
import { describeCall } from '../protocol/tree';
import type { Log } from './log';

/** Somewhere a fork can start: after a message that was read, or a step with all its results. */
export interface ForkPoint {
  seq: number;
  role: 'user' | 'assistant';
  label: string;
}

const EVENTS_PER_BREATH = 1000;

/** Folds agents' contexts from the log, and keeps those of working agents up to date. */
export class Contexts {
  readonly #live = new Map<string, Context>();

  constructor(private readonly log: Log) {
    log.subscribe((event) => {
      if (!('seq' in event && 'agent' in event)) return;
      if (event.type === 'rewound' || (event.type === 'ended' && event.agent !== LEAD)) this.#live.delete(event.agent);
      else this.#live.get(event.agent)?.apply(event);
    });
  }

  async live(agent: AgentState): Promise<Context> {
    const known = this.#live.get(agent.id);
    if (known) return known;
    const upTo = this.log.state.seq;
    const context = await this.at(agent, upTo);
    for (const seq of agent.events) if (seq > upTo) context.apply(this.log.read(seq));
    this.#live.set(agent.id, context);
    return context;
  }

  /** What the agent knew just after event `upTo`. At a `step`, that is what its model was sent. */
  async at(agent: AgentState, upTo: number): Promise<Context> {
    const rewound = agent.rewinds.some(({ seq }) => seq > upTo);
    const shared = rewound ? undefined : this.#live.get(agent.id)?.branch(upTo);
    if (shared) return shared;
    const source = agent.fork && this.log.state.agents.get(agent.fork.agent);
    const inherited = source && agent.fork ? await this.at(source, agent.fork.seq) : this.#empty();
    return this.#replay(inherited, this.log.history(agent, upTo), true);
  }

  /** Earliest first. */
  async forkPoints(agent: AgentState): Promise<ForkPoint[]> {
    const { messages } = await this.#replay(this.#empty(), this.log.history(agent), false);
    return messages.flatMap((message) =>
      message.role === 'tool' ? [] : { seq: message.seq, role: message.role, label: this.#label(message) },
    );
  }

  #label(message: Exclude<ModelMessage, { role: 'tool' }>): string {
    if (message.role === 'user') return oneLine(message.text.replace(/<context>[^]*?<\/context>|<\/?notice>/g, ''), 100);
    return oneLine(message.text || message.calls.map((call) => describeCall(call, this.log.state.cwd)).join(', '), 100);
  }

  #empty(): Context {
    return new Context((seq) => this.log.read<'message'>(seq));
  }

  async #replay(context: Context, history: number[], compacting: boolean): Promise<Context> {
    for (const [k, seq] of history.entries()) {
      const event = this.log.read(seq);
      if (compacting || event.type !== 'compacted') context.apply(event);
      if (k % EVENTS_PER_BREATH === EVENTS_PER_BREATH - 1) await breathe();
    }
    return context;
  }
}
