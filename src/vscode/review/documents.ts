import { realpathSync, statSync } from 'node:fs';
import * as vscode from 'vscode';
import type { TextEdit } from '../../core/editor';

const ATTEMPTS = 20;
const TYPING_MS = 5000;

function realName(path: string): string {
  try {
    return realpathSync.native(path);
  } catch {
    return path;
  }
}

const modifiedAt = ({ uri }: vscode.TextDocument): number | undefined => statSync(uri.fsPath, { throwIfNoEntry: false })?.mtimeMs;

/** The user may have opened it through a symlink, or in another letter case. */
export function documentAt(
  path: string,
  wanted: (document: vscode.TextDocument) => boolean = () => true,
): vscode.TextDocument | undefined {
  const documents = vscode.workspace.textDocuments.filter((document) => document.uri.scheme === 'file' && wanted(document));
  if (documents.length === 0) return undefined;
  const { fsPath } = vscode.Uri.file(path);
  const real = realName(path);
  return documents.find(({ uri }) => uri.fsPath === fsPath) ?? documents.find(({ uri }) => realName(uri.fsPath) === real);
}

/**
 * The documents that the user is working in. One that was saved a moment after a keystroke still counts: the next keystroke
 * would come before the editor had reloaded a change on disk, and the two would conflict.
 */
export class Documents implements vscode.Disposable {
  readonly #typedAt = new WeakMap<vscode.TextDocument, number>();
  readonly #savedAs = new WeakMap<vscode.TextDocument, number | undefined>();
  readonly #editing = new Set<vscode.TextDocument>();
  readonly #listeners = vscode.Disposable.from(
    vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
      if (contentChanges.length > 0 && !this.#editing.has(document)) this.#typedAt.set(document, Date.now());
    }),
    vscode.workspace.onDidSaveTextDocument((document) => {
      if (document.uri.scheme === 'file') this.#savedAs.set(document, modifiedAt(document));
    }),
  );

  unsavedText(path: string): string | undefined {
    return this.#inUse(path)?.getText();
  }

  async edit(path: string, plan: (text: string) => TextEdit[]): Promise<boolean> {
    const document = this.#inUse(path) ?? documentAt(path) ?? (await vscode.workspace.openTextDocument(vscode.Uri.file(path)));
    for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
      // VS Code refuses an edit that was made for an older version of the document.
      if (await this.#apply(document, plan(document.getText()))) return this.#save(document);
    }
    throw new Error(`The editor did not accept the edit to ${path}, where the user is typing. Try again.`);
  }

  dispose(): void {
    this.#listeners.dispose();
  }

  #inUse(path: string): vscode.TextDocument | undefined {
    const justTyped = (document: vscode.TextDocument): boolean =>
      Date.now() - (this.#typedAt.get(document) ?? 0) < TYPING_MS &&
      this.#savedAs.has(document) &&
      this.#savedAs.get(document) === modifiedAt(document);
    return documentAt(path, (document) => document.isDirty || justTyped(document));
  }

  async #apply(document: vscode.TextDocument, edits: TextEdit[]): Promise<boolean> {
    if (edits.length === 0) return true;
    const edit = new vscode.WorkspaceEdit();
    for (const { start, end, text } of edits)
      edit.replace(document.uri, new vscode.Range(document.positionAt(start), document.positionAt(end)), text);
    this.#editing.add(document);
    try {
      return await vscode.workspace.applyEdit(edit);
    } finally {
      this.#editing.delete(document);
    }
  }

  /** A keystroke during a save cancels it, or leaves the document unsaved again. */
  async #save(document: vscode.TextDocument): Promise<boolean> {
    for (let attempt = 0; attempt < ATTEMPTS && document.isDirty; attempt++) {
      const { version } = document;
      if (await document.save().then(undefined, () => false)) return true;
      if (document.version === version) break;
    }
    return !document.isDirty;
  }
}
