import type { Conversation } from '../core/conversation';
import { describeOutcome } from '../core/results';
import type { Event, Live } from '../protocol/events';
import { LEAD } from '../protocol/state';
import { formatCost, formatDuration, formatTokens, inert, oneLine, plural } from '../protocol/text';
import { describeCall, elapsedMs } from '../protocol/tree';

const FLUSH_MS = 50;

/** Gathers lines, since each write to a terminal or a pipe blocks. */
export class Printer {
  #pending = '';
  #timer?: ReturnType<typeof setTimeout>;
  #held = false;

  constructor(private readonly stream: NodeJS.WriteStream) {}

  line(text: string): void {
    this.#pending += `${text}\n`;
    if (!this.#held) this.#timer ??= setTimeout(() => this.flush(), FLUSH_MS);
  }

  flush(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    if (this.#pending) this.stream.write(this.#pending);
    this.#pending = '';
  }

  /** Keeps other agents' progress from running over a question. */
  async hold<T>(work: () => Promise<T>): Promise<T> {
    this.flush();
    this.#held = true;
    try {
      return await work();
    } finally {
      this.#held = false;
      this.flush();
    }
  }
}

function describe(conversation: Conversation, event: Extract<Event | Live, { agent: string }>): string | undefined {
  const { state } = conversation;
  const agent = conversation.agent(event.agent);
  switch (event.type) {
    case 'agent':
      return `started: ${agent.label}`;
    case 'output':
      return event.call && describeCall(event.call, state.cwd);
    case 'result':
      return event.error ? oneLine(event.text, 200) : undefined;
    case 'step-end':
      return event.error && oneLine(event.error, 200);
    case 'activity': {
      const { note, until } = conversation.activity(agent.id) ?? {};
      return note && until ? `${note} in ${formatDuration(until - Date.now())}` : note;
    }
    case 'compacted':
      return 'compacted its context';
    case 'progress':
      return event.update.kind === 'log'
        ? event.update.message
        : event.update.kind === 'phase'
          ? `phase: ${event.update.title}`
          : undefined;
    case 'job-end':
      return `job ${event.job} ${event.status}`;
    case 'ended':
      return agent.id === LEAD ? undefined : `${describeOutcome(event)} (${formatDuration(elapsedMs(state, agent, event.at))})`;
    default:
      return undefined;
  }
}

export function progressLine(conversation: Conversation, event: Event | Live): string | undefined {
  if (!('agent' in event)) return undefined;
  const text = describe(conversation, event);
  return text && inert(`[${event.agent}] ${text}`);
}

export function totals({ state: { spent, agents } }: Conversation): string {
  const cached = spent.input > 0 ? ` (${Math.round((100 * spent.cached) / spent.input)}% of input cached)` : '';
  return `${plural(agents.size, 'agent')}, ${formatTokens(spent.input + spent.output)} tokens${cached}, ${formatCost(spent) ?? 'cost unknown'}`;
}
