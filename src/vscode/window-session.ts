import * as vscode from 'vscode';
import type { Conversation } from '../core/conversation';
import type { Harness } from '../core/harness';
import type { Plugin } from '../core/plugin';
import type { Event, Live } from '../protocol/events';
import { assemble } from '../system/harness';
import { EditorHost } from './host';
import { showError } from './messages';
import { isBlank, isWorking } from './progress';
import { Reopener } from './reopener';
import type { Session } from './session';
import { readSettings } from './settings/configuration';

/** The events that can change which conversations are at work. */
const NOTED = new Set(['turn', 'job', 'ended', 'suspended']);

/** One window's harness, and which of its conversations is shown. */
export class WindowSession implements Session {
  readonly host: EditorHost;
  readonly harness: Harness;
  readonly restored: Promise<void>;
  chatVisible = false;
  readonly #changed = new vscode.EventEmitter<Conversation>();
  readonly onDidChangeConversation = this.#changed.event;
  readonly #events = new vscode.EventEmitter<{ conversation: Conversation; event: Event | Live }>();
  readonly onEvent = this.#events.event;
  readonly #watched = new WeakSet<Conversation>();
  readonly #reopener: Reopener;
  #shown?: Conversation;

  constructor(
    readonly context: vscode.ExtensionContext,
    builtins: Record<string, Plugin>,
  ) {
    this.host = new EditorHost(context.secrets);
    this.harness = assemble(this.host, readSettings(), builtins);
    this.#reopener = new Reopener(this);
    this.restored = this.#reopener.restore().catch(showError);
    const refresh = (): void => this.harness.refresh();
    context.subscriptions.push(
      this.host,
      context.secrets.onDidChange(refresh),
      vscode.workspace.onDidGrantWorkspaceTrust(refresh),
      vscode.workspace.onDidChangeWorkspaceFolders(refresh),
      vscode.workspace.onDidChangeConfiguration((change) => {
        if (change.affectsConfiguration('shoal')) this.harness.refresh(readSettings());
      }),
    );
  }

  get conversation(): Conversation {
    return (this.#shown ??= this.#watch(this.harness.create()));
  }

  show(conversation?: Conversation): void {
    if (conversation ? conversation === this.#shown : isBlank(this.conversation)) return;
    this.#shown = this.#watch(conversation ?? this.harness.create());
    this.#changed.fire(this.#shown);
    // One that is neither shown nor at work gives up its memory, and its lock for other windows.
    for (const other of this.harness.conversations()) {
      if (other !== this.#shown && this.#watched.has(other) && !isWorking(other)) other.close().catch(showError);
    }
    this.#reopener.remember();
  }

  /** Work in progress stays in the logs, to be resumed. */
  close(): Promise<void> {
    this.#reopener.stop();
    return this.harness.dispose();
  }

  #watch(conversation: Conversation): Conversation {
    if (this.#watched.has(conversation)) return conversation;
    this.#watched.add(conversation);
    conversation.subscribe((event) => {
      if (NOTED.has(event.type)) this.#reopener.remember();
      this.#events.fire({ conversation, event });
    });
    return conversation;
  }
}
