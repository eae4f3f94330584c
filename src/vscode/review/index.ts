import * as vscode from 'vscode';
import { registerCommand } from '../commands/register';
import type { Session } from '../session';
import { Documents } from './documents';
import { ErrorWatcher } from './errors';
import { SCHEME } from './scheme';

export function register(session: Session): vscode.Disposable {
  const errors = new ErrorWatcher();
  const documents = new Documents();
  session.host.editor = {
    unsavedText: (path) => documents.unsavedText(path),
    edit: (path, plan) => documents.edit(path, plan),
    watchErrors: (path) => errors.watch(path),
  };
  const names = ['showChanges', 'showChange', 'undo', 'redo', 'mergeWorktree', 'discardWorktree'] as const;
  return vscode.Disposable.from(
    errors,
    documents,
    vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
      provideTextDocumentContent: async (uri) => (await import('./diffs')).snapshotText(session, uri),
    }),
    ...names.map((name) =>
      registerCommand(session, name, async (target = {}) => (await import('./commands'))[name](session.conversation, target)),
    ),
  );
}
