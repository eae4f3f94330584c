// What an adapter gets and gives. It only translates: the life of its process is in connection.ts and child.ts.
import type { Access, Approval } from '../../../core/policy';
import type { Turn, TurnEnd } from '../../../core/provider';
import type { AgentContext } from '../../../core/tool';
import type { Answer, Ask, Usage } from '../../../protocol/events';
import type { Launch, Wire } from './wire';

export type CallResult = Parameters<Turn['result']>[1];

export interface Asking {
  /** The call that is asked about. */
  call?: string;
  /** Aborts when the backend no longer wants an answer. */
  signal?: AbortSignal;
}

/** What is needed to take a session up again in another process. */
export interface Bookmark {
  id: string;
  /** The backend's running total in USD, as last reported. */
  cost?: number;
  tokens?: Usage;
}

/** Hears what a backend does. Calls go by the backend's own ids. */
export interface Listener {
  /** A change of `message` starts a new message. Only the last one is the result. */
  write(channel: 'text' | 'reasoning', delta: string, message?: string): void;
  /** The backend tries a request again, and will repeat what it streamed. */
  discard(): void;
  note(text: string | undefined): void;
  call(id: string, name: string, input: unknown): void;
  output(id: string, text: string): void;
  result(id: string, result: CallResult): void;
  /** Spending since the last report. */
  usage(usage: Usage, cost?: number): void;
  bookmark(bookmark: Bookmark): void;
  /** Puts accesses to Shoal's gate. Resolves with the reason, if one is refused. */
  permit(accesses: Access[], asking: Asking): Promise<string | undefined>;
  /** The same for what the gate cannot judge: the preset decides whether the user is asked. */
  approve(approval: Omit<Approval, 'kind'>, asking: Asking): Promise<string | undefined>;
  /** Always goes to the user. */
  ask(ask: Ask, asking: Asking): Promise<Answer>;
}

export interface Link {
  readonly wire: Wire;
  readonly listener: Listener;
  /** The session to take up. An adapter that cannot do so throws, and is then asked for a new one. */
  readonly resume?: Bookmark;
}

/** `spent` means that the backend stopped at the budget which it was given, and can go on in a new process. */
export type PromptEnd = TurnEnd | 'spent';

export interface Session {
  /** Whether `prompt` may be called while another is running, whose work then takes in the text. */
  readonly steers?: boolean;
  /** Calls `onRead` once the text is in the backend's history. Otherwise it is sent again with the next prompt. */
  prompt(text: string, onRead: () => void): Promise<PromptEnd>;
  /** Makes running prompts end. Without it, the process is ended. */
  cancel?(): Promise<unknown>;
  /** Lets the backend tidy up before its input is closed. */
  leave?(): Promise<unknown>;
}

/** Starts the program on the link's wire, and shakes hands. */
export type Open = (link: Link) => Promise<Session>;

/** `launch` is the user's program, in the agent's folder and without Shoal's keys. */
export type Adapter = (ctx: AgentContext, launch: Launch, link: Link) => Promise<Session>;

/** For a backend that loads a project's instructions only together with its hooks. */
export const READ_INSTRUCTIONS =
  "The project's instructions were not loaded for you. First read AGENTS.md, or else CLAUDE.md, if the project has one.";

export const NO_USAGE: Usage = { input: 0, cached: 0, output: 0 };
