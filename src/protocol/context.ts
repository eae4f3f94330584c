// What a model sees of an agent's events. Messages never change once added, so requests are append-only until a compaction.
import type { Event, EventOf, ToolCall } from './events';

/** `seq` is the event that completed the message. */
export type ModelMessage = { readonly seq: number } & (
  | { readonly role: 'user'; readonly text: string; readonly images?: EventOf<'message'>['images'] }
  | {
      readonly role: 'assistant';
      readonly text: string;
      readonly reasoning: string;
      readonly calls: readonly ToolCall[];
      readonly origin?: string;
      readonly native?: unknown;
    }
  | { readonly role: 'tool'; readonly callId: string; readonly text: string }
);

interface OpenStep {
  text: string;
  reasoning: string;
  calls: Map<number, ToolCall>;
  results: Map<number, string>;
  end?: EventOf<'step-end'>;
}

export const DROPPED_OUTPUT = '[Old output dropped to save context. Call the tool again if you need it.]';

/** Written by a person or an agent, not by the harness. */
export const isSpoken = ({ kind }: Pick<EventOf<'message'>, 'kind'>): boolean => kind !== 'notice' && kind !== 'context';

/** A message as its reader gets it. */
export function frame({
  kind,
  from,
  text,
  attachments = [],
}: Pick<EventOf<'message'>, 'kind' | 'from' | 'text' | 'attachments'>): string {
  const body = [text, ...attachments.map((attachment) => attachment.text)].join('\n\n');
  if (kind === 'user' || kind === 'brief') return body;
  const tag = kind === 'agent' ? 'message' : kind;
  // What follows the block reads as the user's words, so a child's or a command's output must not be able to close it.
  return `<${tag}${kind === 'agent' ? ` from="${from}"` : ''}>\n${body.replaceAll(`</${tag}>`, `<\\/${tag}>`)}\n</${tag}>`;
}

/** A step joins `messages` only with all its results, so the messages make a valid request after any event. */
export class Context {
  messages: ModelMessage[] = [];
  /** The standing context that the agent has been given, by name. */
  sections = new Map<string, { seq: number; text: string }>();
  /** The messages that a person or an agent wrote to it, and when it read each. No summary drops them from here. */
  heard: { seq: number; message: number }[] = [];
  #step?: OpenStep;
  #compactedAt = 0;

  constructor(private readonly readMessage: (seq: number) => EventOf<'message'>) {}

  /** This context as it was at `seq`, sharing its messages. Undefined if it has been compacted since. */
  branch(seq: number): Context | undefined {
    if (this.#compactedAt > seq) return undefined;
    const branch = new Context(this.readMessage);
    branch.messages = this.messages.filter((message) => message.seq <= seq);
    branch.sections = new Map([...this.sections].filter(([, section]) => section.seq <= seq));
    branch.heard = this.heard.filter((heard) => heard.seq <= seq);
    branch.#compactedAt = this.#compactedAt;
    return branch;
  }

  apply(event: Event): void {
    const step = this.#step;
    switch (event.type) {
      case 'delivered':
        return this.#deliver(event);
      case 'compacted':
        return this.#compact(event);
      case 'rewound':
        this.#step = undefined;
        return;
      case 'step':
        this.#step = { text: '', reasoning: '', calls: new Map(), results: new Map() };
        return;
      case 'output':
        if (!step) return;
        step.text += event.text ?? '';
        step.reasoning += event.reasoning ?? '';
        if (event.call) step.calls.set(event.seq, event.call);
        return;
      case 'result':
        step?.results.set(event.call, event.text);
        return this.#commit(event.seq);
      case 'step-end':
        if (step) step.end = event;
        return this.#commit(event.seq);
    }
  }

  #deliver({ seq, messages }: EventOf<'delivered'>): void {
    const mail = messages.map(this.readMessage);
    for (const { section, text } of mail) if (section) this.sections.set(section, { seq, text });
    for (const message of mail) if (isSpoken(message)) this.heard.push({ seq, message: message.seq });
    const images = mail.flatMap((message) => message.images ?? []);
    this.messages.push({ seq, role: 'user', text: mail.map(frame).join('\n\n'), images: images.length ? images : undefined });
  }

  #commit(seq: number): void {
    const step = this.#step;
    if (!step?.end || step.results.size < step.calls.size) return;
    this.#step = undefined;
    const { text, reasoning, calls, results, end } = step;
    if (!text && calls.size === 0) return;
    this.messages.push({
      seq,
      role: 'assistant',
      text,
      reasoning,
      calls: [...calls.values()],
      origin: end.origin,
      native: end.native,
    });
    for (const [call, { id }] of calls) this.messages.push({ seq, role: 'tool', callId: id, text: results.get(call) ?? '' });
  }

  #compact({ seq, before, summary }: EventOf<'compacted'>): void {
    this.#compactedAt = seq;
    if (summary === undefined) {
      this.messages = this.messages.map((message) =>
        message.role === 'tool' && message.seq < before && message.text.length > 4 * DROPPED_OUTPUT.length
          ? { ...message, text: DROPPED_OUTPUT }
          : message,
      );
      return;
    }
    const text = [...this.sections.values(), { text: summary }].map(({ text }) => frame({ kind: 'context', text })).join('\n\n');
    this.messages = [{ seq: before - 1, role: 'user', text }, ...this.messages.filter((message) => message.seq >= before)];
  }
}
