// Folds a conversation's events into the spans of its trajectory.
import type { Ask, Event } from '../events';
import { type ConversationState, LEAD } from '../state';
import { oneLine } from '../text';
import { descendants, describeCall, isBusy, statusOf } from '../tree';
import type { Span, TrajectoryView } from './trajectory';

/** What is left on the axis of a stretch in which nothing ran. */
const MOST_IDLE_MS = 200;
export const PAGE_SPANS = 1500;

export class Timeline {
  readonly spans: Span[] = [];
  /** The last event that was folded. */
  seq = 0;
  /** Where each span that has not ended is in `spans`, by what will end it. */
  readonly #lasting = new Map<string, number>();
  readonly #calls = new Map<number, string>();
  #time = 0;
  #at?: number;

  constructor(private readonly state: ConversationState) {}

  apply(event: Event): void {
    const gap = Math.max(0, event.at - (this.#at ?? event.at));
    // Whatever was cut short stopped at the last event before the resume.
    if (event.type === 'resumed') for (const name of this.#lasting.keys()) if (/^(step|ask)/.test(name)) this.#end(name);
    this.#time += this.#lasting.size === 0 || event.type === 'resumed' ? Math.min(gap, MOST_IDLE_MS) : gap;
    this.seq = event.seq;
    if ('agent' in event) this.#applyToLane(event);
    if (this.spans.length > 0) this.#at = event.at;
  }

  /** The page of spans that ends before index `end`; by default the latest. */
  page(end = this.spans.length): Pick<TrajectoryView, 'lanes' | 'from' | 'to' | 'since' | 'earlier' | 'later'> {
    const { state, spans } = this;
    const start = Math.max(0, end - PAGE_SPANS);
    const from = spans[start]?.from ?? 0;
    const byAgent = new Map<string, Span[]>();
    for (let k = 0; k < end; k++) {
      const span = spans[k];
      if (!span || (k < start && (span.to ?? Infinity) <= from)) continue;
      const lane = byAgent.get(span.agent);
      const shown = span.kind === 'tool' && state.started.has(span.key) ? { ...span, kind: 'delegation' as const } : span;
      if (lane) lane.push(shown);
      else byAgent.set(span.agent, [shown]);
    }
    const lead = state.agents.get(LEAD);
    const later = end < spans.length;
    return {
      lanes: (lead ? [lead, ...descendants(state, lead)] : []).flatMap((agent) => {
        const { id, label, depth, spent } = agent;
        const own = byAgent.get(id);
        return own ? { key: id, label, depth, status: statusOf(state, agent), spent: { ...spent }, spans: own } : [];
      }),
      from,
      to: spans[end]?.from ?? this.#time,
      since: !later && isBusy(state) ? this.#at : undefined,
      earlier: start > 0,
      later,
    };
  }

  #applyToLane(event: Extract<Event, { agent: string }>): void {
    const { seq, agent } = event;
    const add = (kind: Span['kind'], label: string, name?: string, key = seq): void => {
      if (name && this.#lasting.has(name)) return;
      if (name) this.#lasting.set(name, this.spans.length);
      this.spans.push({ key, agent, kind, label, from: this.#time, to: name ? undefined : this.#time });
    };
    switch (event.type) {
      case 'agent':
        if (event.parent)
          this.spans.push({ key: seq, agent: event.parent, kind: 'spawn', label: event.label, from: this.#time, to: this.#time });
        return;
      case 'message':
        if (event.kind !== 'context') add(event.kind === 'notice' ? 'notice' : 'message', oneLine(event.text, 80));
        return;
      case 'turn': {
        add('open', '', `open ${agent}`, -seq);
        // An external agent has no steps, so its whole turn counts as its model's time.
        const { provider = '', lastStep } = this.state.agents.get(agent) ?? {};
        if (!lastStep && provider !== 'spawn' && provider !== 'fork') add('model', provider, `turn ${agent}`);
        return;
      }
      case 'turn-end':
        return this.#end(`turn ${agent}`, event.outcome === 'failed');
      case 'ended':
        return this.#end(`open ${agent}`);
      case 'step':
        this.#end(`turn ${agent}`);
        return add('model', event.model, `step ${agent}`);
      case 'step-end':
        return this.#end(`step ${agent}`, event.error !== undefined);
      case 'output':
        if (!event.call) return;
        this.#calls.set(seq, describeCall(event.call, this.state.cwd));
        if (this.#lasting.has(`turn ${agent}`)) add('tool', this.#calls.get(seq) ?? '', `call ${seq}`);
        return;
      case 'begin':
        return add('tool', this.#calls.get(event.call) ?? '', `call ${event.call}`, event.call);
      case 'result':
        // A call that was refused, or became a job at once, never began.
        add('tool', this.#calls.get(event.call) ?? '', `call ${event.call}`, event.call);
        this.#calls.delete(event.call);
        return this.#end(`call ${event.call}`, event.error);
      case 'asked':
        return add('user', oneLine(askText(event.ask), 80), `ask ${seq}`);
      case 'answered':
        return this.#end(`ask ${event.request}`);
    }
  }

  /** Spans are replaced, never changed, since a view that was sent may hold them. */
  #end(name: string, failed?: boolean): void {
    const index = this.#lasting.get(name) ?? -1;
    const span = this.spans[index];
    this.#lasting.delete(name);
    if (span) this.spans[index] = { ...span, to: this.#time, failed: failed || undefined };
  }
}

export function askText(ask: Ask): string {
  return ask.kind === 'approval' ? `${ask.title}: ${ask.detail}` : ask.kind === 'question' ? ask.question : ask.message;
}
