import type { Usage } from './reply';

// eslint-disable-next-line @typescript-eslint/no-explicit-any -- Tests reach freely into what came over the wire.
export type Json = any;

export interface Message {
  role: 'system' | 'user' | 'assistant' | 'tool';
  text: string;
  reasoning?: string;
  calls?: { id: string; name: string; arguments: string }[];
  /** The call that a tool message answers. */
  callId?: string;
}

/** Turns one reply into a dialect's events. */
export interface Writer {
  think(delta: string): void;
  text(delta: string): void;
  openCall(call: { id: string; name: string; namespace?: string }): void;
  callArguments(delta: string): void;
  closeCall(): void;
  end(reason: string): void;
}

export interface Dialect {
  name: 'chat' | 'responses' | 'messages';
  messages(body: Json): Message[];
  /** What is wrong with the request, by the rules that only this dialect has. */
  fault?(body: Json): string | undefined;
  writer(reply: { id: string; model: string; usage: Usage; send(event: Json): void }): Writer;
}

/** Content is a string or a list of blocks in every dialect. */
export function plainText(content: Json): string {
  return Array.isArray(content) ? content.flatMap((block) => block.text ?? []).join('\n') : (content ?? '');
}
