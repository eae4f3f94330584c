import type * as z from 'zod';
import type { Answer, Ask, Details, Ended } from '../protocol/events';
import type { RunUpdate } from '../protocol/run-events';
import type { Settings } from '../protocol/settings';
import type { AgentState } from '../protocol/state';
import type { Conversation } from './conversation';
import type { Host } from './host';
import type { Access, Rights } from './policy';
import type { ChildRequest } from './start';

/** What a tool, a provider or a context source knows of the agent that it works for. */
export interface AgentContext {
  readonly conversation: Conversation;
  readonly agent: AgentState;
  readonly signal: AbortSignal;
  readonly host: Host;
  readonly settings: Settings;
  /** As they are now: the user can change the preset at any time. */
  readonly rights: Rights;
  /** The gate. It may ask the user, and throws a Refusal. */
  permit(access: Access): Promise<void>;
  /** Puts a request in the user's inbox. Throws once the signal aborts. */
  ask(ask: Ask): Promise<Answer>;
}

export interface ToolContext extends AgentContext {
  readonly call: number;
  /** Live output for the chat and for a job's terminal. Only its tail is kept. */
  output(text: string): void;
  progress(update: RunUpdate): void;
  /** Starts a child, or finds the one that this call started with the same `key`. */
  start(request: ChildRequest): Promise<AgentState>;
  /** The child's first end. If the signal aborts, the child is stopped, and this still waits for that end. */
  wait(child: AgentState): Promise<Ended>;
  /** The same call under a signal of its own, for work that the tool may end early. */
  withSignal(signal: AbortSignal): ToolContext;
}

export interface ToolResult {
  text: string;
  error?: boolean;
  details?: Details;
  /** For a job whose output was streamed: what to say after that output, in place of `text`. */
  ending?: string;
  /** Who stopped the work that it reports on. A job then counts as stopped, not as failed. */
  stoppedBy?: string;
  /** The job whose end this result hands over. */
  settles?: string;
}

/**
 * Within one message, a call waits for earlier `write` and `execute` calls, and those two also wait for earlier reads.
 * `delegate` starts children, and `none` touches nothing outside the conversation.
 */
export type Effect = 'none' | 'read' | 'write' | 'execute' | 'delegate';

export interface Tool<Input = unknown> {
  readonly name: string;
  readonly description: string;
  readonly input: z.ZodType<Input>;
  /** The JSON Schema to send, for a tool whose `input` does not describe it. */
  readonly parameters?: Record<string, unknown>;
  readonly effect: Effect;
  /** Off until `tools.<name>` is true. */
  readonly optIn?: boolean;
  /** A line for the system prompt while the tool is offered. */
  readonly guidance?: string;
  /** False while it cannot work. Getters and this are read at the start of each turn. */
  available?(): boolean;
  /** What the gate must allow first; it may also throw to reject the input. Without it, a `write` or `execute` tool is gated by name. */
  access?(input: Input, ctx: ToolContext): Access[] | Promise<Access[]>;
  /** A label makes this call a job: the model gets the job's id at once, and `run` goes on. */
  background?(input: Input, ctx: ToolContext): string | undefined;
  /** The model reads "started background <jobNoun> <id>". The default is "job". */
  readonly jobNoun?: string;
  /** Must settle soon after the signal aborts. A thrown error becomes an "Error: …" result. */
  run(input: Input, ctx: ToolContext): Promise<string | ToolResult>;
  /** Takes up a call that a crash cut off. Without it, the model is told that the outcome is unknown. */
  resume?(input: Input, ctx: ToolContext): Promise<string | ToolResult>;
}

/** Infers the input's type from its schema. */
export function defineTool<Input>(tool: Tool<Input>): Tool<Input> {
  return tool;
}
