import * as vscode from 'vscode';
import { LEAD } from '../../protocol/state';
import type { Session, Target } from '../session';
import type { ChatPane } from './chat-pane';

const VIEW = 'shoal.chat';

/** Registers the chat view and the trajectory. Their code loads when one is first shown. */
export function register(session: Session): vscode.Disposable {
  let pane: Promise<ChatPane> | undefined;
  const load = (): Promise<ChatPane> => (pane ??= import('./chat-pane').then(({ ChatPane }) => new ChatPane(session)));
  const reveal = async (): Promise<ChatPane> => {
    await Promise.all([vscode.commands.executeCommand(`${VIEW}.focus`), session.restored]);
    return load();
  };
  return vscode.Disposable.from(
    vscode.window.registerWebviewViewProvider(
      VIEW,
      { resolveWebviewView: async (view) => (await load()).attach(view) },
      // A hidden page is sent nothing, and keeping it saves the scroll position and pasted images.
      { webviewOptions: { retainContextWhenHidden: true } },
    ),
    vscode.commands.registerCommand('shoal.focusChat', async () => (await reveal()).focus([])),
    vscode.commands.registerCommand('shoal.openAgent', async (target?: Target) => (await reveal()).show(target?.agent ?? LEAD)),
    vscode.commands.registerCommand('shoal.addToChat', async (...args: unknown[]) => {
      const attachments = await (await import('./attachments')).attachmentsFrom(args);
      (await reveal()).focus(attachments);
    }),
    { dispose: () => void pane?.then((loaded) => loaded.dispose()) },
  );
}
