import type * as vscode from 'vscode';
import type { Conversation } from '../core/conversation';
import type { Harness } from '../core/harness';

/** What the parts of the extension share. */
export interface Session {
  readonly context: vscode.ExtensionContext;
  readonly harness: Harness;
  /** The conversation that the chat and the tree show. Others may still be at work: see `harness.conversations()`. */
  readonly conversation: Conversation;
  readonly onDidChangeConversation: vscode.Event<Conversation>;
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
