// What several commands' pickers and progress messages have in common.
import * as vscode from 'vscode';
import { showError } from './messages';

/** The items under a heading, or nothing if there are none. */
export function section<Item extends vscode.QuickPickItem>(label: string, items: Item[]): Item[] {
  // A separator cannot be picked, so nothing reads the fields that it lacks.
  return items.length > 0 ? [{ label, kind: vscode.QuickPickItemKind.Separator } as Item, ...items] : [];
}

/** Shows a box for a subagent's task. It stays open if the start fails, so that the text is not lost. */
export function askTask(
  box: vscode.InputBox | vscode.QuickPick<vscode.QuickPickItem>,
  start: (prompt: string) => Promise<{ id: string }>,
): void {
  box.placeholder = vscode.l10n.t('What should the subagent do?');
  box.ignoreFocusOut = true;
  box.onDidAccept(() => {
    if (!box.value.trim() || box.busy) return;
    box.busy = true;
    start(box.value)
      .then(({ id }) => {
        void vscode.commands.executeCommand('shoal.openAgent', { agent: id });
        box.hide();
      }, showError)
      .finally(() => (box.busy = false));
  });
  box.onDidHide(() => box.dispose());
  box.show();
}

/** Runs `work` behind a notification with a Cancel button, which aborts `cancel`. */
export function withCancel<T>(title: string, cancel: AbortController, work: () => Promise<T>): Thenable<T> {
  return vscode.window.withProgress({ title, location: vscode.ProgressLocation.Notification, cancellable: true }, (_, token) => {
    token.onCancellationRequested(() => cancel.abort());
    return work();
  });
}
