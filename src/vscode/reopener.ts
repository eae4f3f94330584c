import { createHash } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import * as vscode from 'vscode';
import type { Conversation } from '../core/conversation';
import { Locked } from '../core/storage';
import { messageOf } from '../protocol/text';
import { isBusy } from '../protocol/tree';
import { inform, warn } from './messages';
import { isBlank } from './progress';
import type { Session } from './session';

/** After a reload, the old extension host may hold the lock for about five seconds more. */
const LOCK_TRIES = 30;
const LOCK_PAUSE_MS = 200;

/**
 * Notes which conversations a window has open, and brings them back after a reload or a crash.
 * The note is a file, because VS Code saves `workspaceState` late and a crash would lose it.
 */
export class Reopener {
  readonly #path: string;
  #noted?: string;
  #stopped = false;

  constructor(private readonly session: Session) {
    const folder = createHash('sha256').update(session.host.roots[0] ?? '');
    this.#path = join(session.context.globalStorageUri.fsPath, 'open', folder.digest('hex').slice(0, 12));
  }

  /** The first line names the shown conversation, and the others those that work out of sight. */
  remember(): void {
    const { conversation: shown, harness } = this.session;
    const hidden = harness.conversations().filter((other) => other !== shown && isBusy(other.state));
    const note = [isBlank(shown) ? '' : shown.id, ...hidden.map(({ id }) => id)].join('\n');
    if (this.#stopped || note === this.#noted) return;
    this.#noted = note;
    try {
      mkdirSync(dirname(this.#path), { recursive: true });
      writeFileSync(this.#path, note);
    } catch {
      // Without the note, the conversations are still in the history.
    }
  }

  stop(): void {
    this.#stopped = true;
  }

  async restore(): Promise<void> {
    const [shown, ...hidden] = (await readFile(this.#path, 'utf8').catch(() => '')).split('\n');
    if (shown) await this.#reopen(shown);
    if (hidden.length > 0) void this.#mention(hidden.length);
  }

  async #reopen(id: string): Promise<void> {
    const { session } = this;
    try {
      const conversation = await this.#open(id);
      if (isBlank(session.conversation)) session.show(conversation);
      else if (conversation !== session.conversation) await conversation.close();
    } catch (error) {
      const listed = (await session.harness.list()).some((summary) => summary.id === id);
      if (listed) void warn(vscode.l10n.t('Shoal did not reopen your last conversation. {0}', messageOf(error)));
    }
  }

  async #open(id: string): Promise<Conversation> {
    for (let tries = 1; ; tries++) {
      try {
        return await this.session.harness.open(id);
      } catch (error) {
        if (tries === LOCK_TRIES || this.#stopped || !(error instanceof Locked)) throw error;
        await sleep(LOCK_PAUSE_MS);
      }
    }
  }

  async #mention(count: number): Promise<void> {
    const message = vscode.l10n.t('Other conversations were at work when the window closed ({0}). Open one to resume it.', count);
    if (await inform(message, vscode.l10n.t('Show Conversations'))) await vscode.commands.executeCommand('shoal.history');
  }
}
