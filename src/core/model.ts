import type { ModelMessage } from '../protocol/context';
import type { ToolCall, ToolSpec, Usage } from '../protocol/events';

export interface Prompt {
  readonly system: string;
  readonly tools: readonly ToolSpec[];
}

export interface ModelRequest {
  /** The prompt and each message keep their identity from request to request, so their wire form can be cached. */
  prompt: Prompt;
  messages: readonly ModelMessage[];
  effort?: string;
  /** The same for all agents of a conversation. */
  cacheKey: string;
  maxOutput?: number;
  signal: AbortSignal;
}

export interface ModelSink {
  text(delta: string): void;
  reasoning(delta: string): void;
  /** A call whose arguments are whole. It starts at once, and its id must be unique within the reply. */
  call(call: ToolCall): void;
  /** JSON that has to go back with this reply, such as signatures. The last value is kept, even if the stream breaks. */
  native(data: unknown): void;
  /** Output arrived that has nothing to show yet, such as part of a call. */
  progress(): void;
  /** The server gave a sign of life that is not output, as it does while a request waits in its queue. */
  queued(): void;
}

export interface Spent {
  usage: Usage;
  /** In USD; absent when the price is unknown. */
  cost?: number;
}

/** Without `usage`, the tokens are estimated. */
export interface ModelReply extends Partial<Spent> {
  finish: 'stop' | 'length';
}

/** An LLM endpoint. */
export interface Model {
  /** What settings, the composer and the `model` input call it. */
  readonly name: string;
  /** Models with one `server` share a rate limiter, and may read each other's reasoning. */
  readonly server: string;
  readonly contextWindow: number;
  readonly images?: boolean;
  /** The reasoning efforts that it takes. */
  readonly efforts?: readonly string[];
  /** How many times `stallSeconds` a healthy reply may stay silent, as one does that thinks out of sight. */
  readonly patience?: number;
  /** Used when settings name no model. */
  readonly isDefault?: boolean;
  /** Whether it has what it needs, such as a key. Absent means yes. */
  ready?(): Promise<boolean>;
  /** One attempt, with no retries. Rejects with a ModelError, or with anything once the signal aborts. */
  stream(request: ModelRequest, sink: ModelSink): Promise<ModelReply>;
}

/** `key` and `balance` pause the tree, `rate` and `transient` are retried, and `overflow` compacts. */
export type FailureKind = 'key' | 'balance' | 'rate' | 'transient' | 'overflow' | 'fatal';

export class ModelError extends Error {
  /** What the server billed for the failed attempt, if it said. */
  spent?: Spent;

  constructor(
    readonly kind: FailureKind,
    message: string,
    readonly retryAfterMs?: number,
  ) {
    super(message);
  }
}

/** The longest replies that models write, of about 400,000 tokens, are a tenth of this. */
export const MOST_REPLY_MB = 16;

export class Oversized extends ModelError {
  constructor(what: string, megabytes = MOST_REPLY_MB) {
    super('fatal', `The server sent ${what} of more than ${megabytes} MB, which is more than a model can write.`);
  }
}

/** An overflow with the server's own numbers, in tokens. */
export class Overflow extends ModelError {
  constructor(
    message: string,
    readonly window?: number,
    readonly promptTokens?: number,
  ) {
    super('overflow', message);
  }
}
