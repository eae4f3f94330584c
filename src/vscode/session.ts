import type * as vscode from 'vscode';
import type { Conversation } from '../core/conversation';
import type { Harness } from '../core/harness';
import type { Event, Live } from '../protocol/events';
import type { EditorHost } from './host';

/** What the parts of the extension share. */
export interface Session {
  readonly context: vscode.ExtensionContext;
  readonly harness: Harness;
  readonly host: EditorHost;
  /** The conversation that the chat and the tree show. Others may still be at work: see `harness.conversations()`. */
  readonly conversation: Conversation;
  readonly onDidChangeConversation: vscode.Event<Conversation>;
  /** Every event of every open conversation, shown or not. */
  readonly onEvent: vscode.Event<{ conversation: Conversation; event: Event | Live }>;
  /** Settles when the conversation from before a reload is shown again, or cannot be. */
  readonly restored: Promise<void>;
  /** Shows another conversation; by default a new one. The one that it replaces goes on working. */
  show(conversation?: Conversation): void;
  /** Whether the chat view is on screen. The chat sets it. */
  chatVisible: boolean;
}

/** The argument of commands about part of a conversation. Tree items have this shape too; from the palette it is undefined. */
export interface Target {
  agent?: string;
  /** An event: a message or an output to fork from, a change to show, a user's message whose turn is meant. */
  seq?: number;
  call?: number;
  job?: string;
  path?: string;
}
