import { existsSync } from 'node:fs';
import * as vscode from 'vscode';
import type { Conversation } from '../../core/conversation';
import type { FileChange } from '../../protocol/change-events';
import { type ChangeScope, changesIn, summarizeChanges } from '../../protocol/changes';
import { turnChanges } from '../../system/changes/undo';
import { namePaths } from '../../system/files/paths';
import { resolveKept } from '../../system/worktrees';
import { inform, showError, warn } from '../messages';
import type { Target } from '../session';
import { compare, type Comparison, openMany, openOne, snapshotUri } from './diffs';
import { scopeName, pickScope } from './pick';

const { l10n } = vscode;

const named = ({ state }: Conversation, paths: string[]): string => namePaths(state, paths);

/** A command does not wait for its notification to be closed. */
function offer(show: typeof inform, message: string, button: string, action: () => Promise<unknown>): void {
  void show(message, button).then((chosen) => chosen && action().catch(showError));
}

/** The version that could not be written, beside the file itself, where the user can take it over line by line. */
function showConflicts(conversation: Conversation, wanted: [path: string, snapshot: string | null | undefined][]): Promise<void> {
  const comparisons = wanted.map(([path, snapshot]): Comparison => {
    const file = vscode.Uri.file(path);
    return [file, snapshotUri(conversation, path, snapshot), existsSync(path) ? file : undefined];
  });
  const [only, ...others] = comparisons;
  return only && others.length === 0
    ? openOne(only, l10n.t('wanted ↔ now'))
    : openMany(comparisons, l10n.t('Conflicts: wanted ↔ now'));
}

export async function showChanges(conversation: Conversation, target: Target): Promise<void> {
  const words = { prompt: l10n.t('Whose changes do you want to see?'), none: l10n.t('No agent has changed a file yet.') };
  const scope = await pickScope(conversation, target, ({ files }) => files.length > 0, words);
  if (!scope) return;
  const { files, unattributed } = summarizeChanges(conversation.state, scope);
  const name = scopeName(conversation, scope);
  const live = files.filter(({ undone }) => !undone);
  const comparisons = await Promise.all((live.length > 0 ? live : files).map((file) => compare(conversation, file)));
  if (!comparisons[0]) {
    const caveat = unattributed ? l10n.t('Changes made by commands and external agents are not listed.') : '';
    return void inform(`${l10n.t('There are no changes from {0}.', name)} ${caveat}`);
  }
  if (scope.path !== undefined) return openOne(comparisons[0], name);
  await openMany(
    comparisons,
    unattributed ? l10n.t('Changes: {0}, without those by commands and external agents', name) : l10n.t('Changes: {0}', name),
  );
}

export async function showChange(conversation: Conversation, { seq }: Target): Promise<void> {
  const change = conversation.state.changes.get(seq ?? 0);
  if (!change) throw new Error(l10n.t('That change is not in this conversation.'));
  await openOne(await compare(conversation, { path: change.path, edits: [change] }), conversation.agent(change.agent).label);
}

async function turn(conversation: Conversation, scope: ChangeScope, direction: 'undo' | 'redo'): Promise<void> {
  const undoing = direction === 'undo';
  const { state } = conversation;
  const { done, conflicts, failures } = await turnChanges(conversation, scope, direction);
  const { unattributed } = summarizeChanges(state, scope);
  const caveat = undoing && unattributed ? ` ${l10n.t('Changes made by commands and external agents are not undone.')}` : '';
  for (const message of new Set(failures.map((failure) => failure.message))) {
    const paths = failures.filter((failure) => failure.message === message).map(({ path }) => path);
    showError(l10n.t('Left as it is: {0}. {1}', named(conversation, paths), message));
  }
  if (conflicts.length > 0) {
    const due = changesIn(state, scope).filter(({ undone }) => undone !== undoing);
    const wanted = (path: string): FileChange['before'] | undefined =>
      undoing ? due.find((change) => change.path === path)?.before : due.findLast((change) => change.path === path)?.after;
    const message = l10n.t('Left as it is, because the same lines have changed since: {0}.', named(conversation, conflicts));
    offer(warn, message, l10n.t('Show Conflict'), () =>
      showConflicts(
        conversation,
        conflicts.map((path) => [path, wanted(path)]),
      ),
    );
  }
  if (done.length > 0) {
    const files = named(conversation, done.sort());
    const message = undoing ? l10n.t('Undid the changes to {0}.', files) : l10n.t('Redid the changes to {0}.', files);
    offer(inform, message + caveat, undoing ? l10n.t('Redo') : l10n.t('Undo'), () =>
      turn(conversation, scope, undoing ? 'redo' : 'undo'),
    );
  } else if (conflicts.length + failures.length === 0) {
    void inform((undoing ? l10n.t('There is nothing to undo.') : l10n.t('There is nothing to redo.')) + caveat);
  }
}

export async function undo(conversation: Conversation, target: Target): Promise<void> {
  const words = { prompt: l10n.t('Whose changes do you want to undo?'), none: l10n.t('There is nothing to undo.') };
  const scope = await pickScope(conversation, target, ({ canUndo }) => canUndo, words);
  if (scope) await turn(conversation, scope, 'undo');
}

export async function redo(conversation: Conversation, target: Target): Promise<void> {
  const words = { prompt: l10n.t('Whose changes do you want to redo?'), none: l10n.t('There is nothing to redo.') };
  const scope = await pickScope(conversation, target, ({ canRedo }) => canRedo, words);
  if (scope) await turn(conversation, scope, 'redo');
}

async function pickKept(conversation: Conversation, target: Target, prompt: string): Promise<string | undefined> {
  const words = { prompt, none: l10n.t('No agent has unmerged work.') };
  return (await pickScope(conversation, target, ({ worktree }) => worktree === 'kept', words))?.agent;
}

export async function mergeWorktree(conversation: Conversation, target: Target): Promise<void> {
  const agent = await pickKept(conversation, target, l10n.t('Whose work do you want to merge?'));
  if (agent === undefined) return;
  const { label } = conversation.agent(agent);
  const { state, conflicts = [], files = [], note = '' } = await resolveKept(conversation, agent, 'merge');
  if (state === 'merged')
    return offer(inform, l10n.t('Merged the work of {0}.', label), l10n.t('Show Changes'), () =>
      showChanges(conversation, { agent }),
    );
  if (conflicts.length === 0) return void warn(note);
  const message = l10n.t('Nothing was merged: the work of {0} conflicts with {1}.', label, named(conversation, conflicts));
  const conflicting = files.filter(({ path }) => conflicts.includes(path));
  offer(warn, message, l10n.t('Show Conflict'), () =>
    showConflicts(
      conversation,
      conflicting.map(({ path, after }) => [path, after]),
    ),
  );
}

export async function discardWorktree(conversation: Conversation, target: Target): Promise<void> {
  const agent = await pickKept(conversation, target, l10n.t('Whose work do you want to discard?'));
  if (agent === undefined) return;
  const question = l10n.t('Discard the unmerged work of {0}?', conversation.agent(agent).label);
  const detail = l10n.t('Its worktree is deleted. This cannot be undone.');
  if (await vscode.window.showWarningMessage(question, { modal: true, detail }, l10n.t('Discard')))
    await resolveKept(conversation, agent, 'discard');
}
