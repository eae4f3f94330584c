import type { IncomingHttpHeaders } from 'node:http';
import type { Dialect, Json, Message } from './dialect';
import { gate, type Usage } from './reply';

const TAG = /\[\[([\w:./-]+)\]\]/g;

/** One request, in the same terms whichever dialect it came in. Parsing waits for first use, which keeps benchmarks light. */
export class ModelRequest {
  /** Times are from `performance.now()`. */
  readonly startedAt = performance.now();
  /** When the whole reply had been written. */
  endedAt?: number;
  /** When the client hung up on an unfinished reply. */
  closedAt?: number;
  /** Opens once the reply has ended or the client has hung up. */
  readonly over = gate();
  status?: number;
  /** Why the server, rather than the script, turned the request down. */
  refusal?: string;
  usage?: Usage;
  #body?: Json;
  #messages?: Message[];

  constructor(
    readonly dialect: Dialect,
    readonly path: string,
    readonly headers: IncomingHttpHeaders,
    readonly raw: Buffer,
  ) {}

  get body(): Json {
    return (this.#body ??= JSON.parse(this.raw.toString()));
  }

  get messages(): Message[] {
    return (this.#messages ??= this.dialect.messages(this.body));
  }

  get last(): Message {
    return this.messages.at(-1)!;
  }

  get system(): string {
    return textOf(this.messages.filter(({ role }) => role === 'system'));
  }

  /** The text of every message but the system prompt, tool results included. */
  get text(): string {
    return textOf(this.messages.filter(({ role }) => role !== 'system'));
  }

  /** The text that arrived since the model last spoke: tool results, notices, user messages. */
  get news(): string {
    return textOf(this.#sinceLastReply.filter(({ role }) => role !== 'system'));
  }

  /** The results of the calls in the model's last message. */
  get results(): string[] {
    return resultsOf(this.#sinceLastReply);
  }

  get allResults(): string[] {
    return resultsOf(this.messages);
  }

  /** The names of the tools on offer. */
  get tools(): string[] {
    return (this.body.tools ?? []).map((tool: Json) => tool.function?.name ?? tool.name ?? tool.type);
  }

  /** The latest `[[tag]]` in a user message, or `lead` if there is none. Put one in each brief to tell agents apart. */
  get tag(): string {
    return [...(this.messages[this.#tagged]?.text ?? '').matchAll(TAG)].at(-1)?.[1] ?? 'lead';
  }

  /** How many times the model has spoken since that tag, so a fork and a tagged follow-up both start at 0. */
  get step(): number {
    return this.messages.slice(this.#tagged + 1).filter(({ role }) => role === 'assistant').length;
  }

  get #tagged(): number {
    return this.messages.findLastIndex(({ role, text }) => role === 'user' && text.search(TAG) >= 0);
  }

  get #sinceLastReply(): Message[] {
    return this.messages.slice(this.messages.findLastIndex(({ role }) => role === 'assistant') + 1);
  }
}

const textOf = (messages: Message[]) => messages.map(({ text }) => text).join('\n');
const resultsOf = (messages: Message[]) => messages.filter(({ role }) => role === 'tool').map(({ text }) => text);
