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

/** Folds agents' contexts from the log, and keeps those of the lead and of working children up to date. */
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
    const context = source && agent.fork ? await this.at(source, agent.fork.seq) : this.#empty();
    await this.log.replay(this.log.history(agent, upTo), (event) => context.apply(event));
    return context;
  }

  /** Earliest first. */
  async forkPoints(agent: AgentState): Promise<ForkPoint[]> {
    const whole = this.#empty();
    await this.log.replay(this.log.history(agent), (event) => event.type !== 'compacted' && whole.apply(event));
    return whole.messages.flatMap((message) =>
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
}
