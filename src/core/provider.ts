import type { Details, Outcome, Usage } from '../protocol/events';
import type { Preset } from '../protocol/presets';
import type { AgentContext } from './tool';

export interface Capabilities {
  /** A child starts from its parent's finished turns. */
  inherits?: boolean;
  /** It runs on Shoal's own loop, models and tools. */
  native?: boolean;
  /** It takes a model name of its own kind. */
  model?: boolean;
  /** Shoal's preset does not bind it, so it is refused under `read-only`. */
  unconfined?: boolean;
}

export interface TurnEnd {
  outcome: Outcome;
  error?: string;
}

/** One turn of one agent. A provider either returns `loop()`, or feeds a backend from `take()` and reports what it does. */
export interface Turn extends AgentContext {
  /** A crash cut this turn off. Its open calls have been closed, and `take()` says so. */
  readonly resumed: boolean;
  /** Shoal's own loop. */
  loop(): Promise<TurnEnd>;
  /** Empties the inbox into one text, which counts as delivered from here on. */
  take(): string;
  /** Calls back when a message arrives during this turn. What is not taken starts the next one. */
  onMessage(listener: () => void): void;
  /** Streamed output. It is logged at the next call or take, and at the turn's end. */
  write(channel: 'text' | 'reasoning', delta: string): void;
  /** The text that follows is a new message, which replaces the last as the result. */
  newMessage(): void;
  /** Drops what was written and not logged yet, when the backend tries a request again. */
  discard(): void;
  /** Shows a call that the backend makes, and returns its number. Those left open are closed with the turn. */
  call(name: string, input: unknown): number;
  callOutput(call: number, text: string): void;
  result(call: number, result: { text: string; error?: boolean; details?: Details; refused?: string }): void;
  /** Spending since the last report. */
  usage(usage: Usage, cost?: number): void;
  /** What its row says while no tool runs, such as "starting". */
  note(text: string | undefined): void;
  /** A durable note, which `agent.records` gives back. */
  record(name: string, data: unknown): void;
}

/** Runs agents on some backend. */
export interface Provider {
  readonly name: string;
  /** For the model: what the child is, and what it cannot see. */
  readonly description: string;
  readonly capabilities: Capabilities;
  /** Why it cannot be used here, with what to do about it. The model is not told of such a provider. */
  unavailable?(): Promise<string | undefined>;
  /** Why it cannot serve this request. */
  refuse?(request: { preset: Preset; model?: string; isolation?: string }): string | undefined;
  /** Must settle soon after the signal aborts. A thrown error fails the turn. */
  turn(turn: Turn): Promise<TurnEnd>;
  /** Frees what it holds for a conversation that is closing. */
  release?(conversation: string): Promise<void>;
}
