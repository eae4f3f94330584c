// What the chat does in the user's editors.
import { existsSync } from 'node:fs';
import { isAbsolute, resolve } from 'node:path';
import * as vscode from 'vscode';

async function locate(path: string, roots: readonly string[]): Promise<vscode.Uri | undefined> {
  const found = (isAbsolute(path) ? [path] : roots.map((root) => resolve(root, path))).find((each) => existsSync(each));
  if (found) return vscode.Uri.file(found);
  // Models often name a file without its folders.
  const matches = isAbsolute(path) ? [] : await vscode.workspace.findFiles(`**/${path}`, '**/node_modules/**', 20);
  if (matches.length < 2) return matches[0];
  const items = matches.map((uri) => ({ label: vscode.workspace.asRelativePath(uri), uri }));
  const picked = await vscode.window.showQuickPick(items);
  if (!picked) throw new vscode.CancellationError();
  return picked.uri;
}

export async function openFile(path: string, line: number | undefined, roots: readonly string[]): Promise<void> {
  // On Windows, a mere look at a network path would send the user's credentials to that host.
  const uri = /^[\\/]{2}/.test(path) && !roots.some((root) => path.startsWith(root)) ? undefined : await locate(path, roots);
  if (!uri) throw new Error(vscode.l10n.t('There is no file {0} in this workspace.', path));
  if ((await vscode.workspace.fs.stat(uri)).type & vscode.FileType.Directory) {
    await vscode.commands.executeCommand('revealInExplorer', uri);
    return;
  }
  const selection = line === undefined ? undefined : new vscode.Range(line - 1, 0, line - 1, 0);
  await vscode.commands.executeCommand('vscode.open', uri, { selection });
}

export async function insertText(text: string): Promise<void> {
  const editor = vscode.window.activeTextEditor;
  if (!editor) throw new Error(vscode.l10n.t('Open a file first: the code goes where its cursor is.'));
  await editor.edit((builder) => editor.selections.forEach((selection) => builder.replace(selection, text)));
}
