import { realpathSync } from 'node:fs';
import * as vscode from 'vscode';
import type { TextEdit } from '../../core/editor';

const ATTEMPTS = 20;

function realName(path: string): string {
  try {
    return realpathSync.native(path);
  } catch {
    return path;
  }
}

/** The user may have opened it through a symlink, or in another letter case. */
export function documentAt(path: string, among: 'open' | 'unsaved'): vscode.TextDocument | undefined {
  const documents = vscode.workspace.textDocuments.filter(
    ({ uri, isDirty }) => uri.scheme === 'file' && (isDirty || among === 'open'),
  );
  if (documents.length === 0) return undefined;
  const { fsPath } = vscode.Uri.file(path);
  const real = realName(path);
  return documents.find(({ uri }) => uri.fsPath === fsPath) ?? documents.find(({ uri }) => realName(uri.fsPath) === real);
}

export function unsavedText(path: string): string | undefined {
  return documentAt(path, 'unsaved')?.getText();
}

export async function editDocument(path: string, plan: (text: string) => TextEdit[]): Promise<boolean> {
  const document = documentAt(path, 'unsaved') ?? (await vscode.workspace.openTextDocument(vscode.Uri.file(path)));
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const edit = new vscode.WorkspaceEdit();
    for (const { start, end, text } of plan(document.getText()))
      edit.replace(document.uri, new vscode.Range(document.positionAt(start), document.positionAt(end)), text);
    // VS Code refuses an edit that was made for an older version of the document.
    if (edit.size > 0 && !(await vscode.workspace.applyEdit(edit))) continue;
    return !document.isDirty || document.save().then(undefined, () => false);
  }
  throw new Error(`The editor did not accept the edit to ${path}, where the user has unsaved changes. Try again.`);
}
