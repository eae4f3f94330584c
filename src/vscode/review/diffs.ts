import { basename } from 'node:path';
import * as vscode from 'vscode';
import type { Conversation } from '../../core/conversation';
import type { ChangedFile } from '../../protocol/changes';
import { textOf } from '../../system/changes/describe';
import { snapshotsOf } from '../../system/changes/snapshots';
import { replay } from '../../system/changes/undo';
import type { Session } from '../session';
import { SCHEME } from './scheme';

/** A file in the diff editor. An absent side means that there was no file. */
export type Comparison = [file: vscode.Uri, left: vscode.Uri | undefined, right: vscode.Uri | undefined];

export function snapshotUri({ id }: Conversation, path: string, snapshot: string | null | undefined): vscode.Uri | undefined {
  return snapshot ? vscode.Uri.file(path).with({ scheme: SCHEME, query: `${id}/${snapshot}` }) : undefined;
}

export async function snapshotText(session: Session, { query }: vscode.Uri): Promise<string> {
  const [id, snapshot] = query.split('/');
  if (!snapshot) return '';
  const conversation = session.harness.conversations().find((each) => each.id === id);
  if (!conversation) throw new Error(vscode.l10n.t('Open the conversation that made this change to see it.'));
  const content = await snapshotsOf(conversation).load(snapshot);
  return (await textOf(content)) ?? vscode.l10n.t('Binary file, {0} bytes', content?.bytes.length ?? 0);
}

/** Where others edited in between, the left side has their edits too, so that only these edits differ. */
export async function compare(
  conversation: Conversation,
  { path, edits }: Pick<ChangedFile, 'path' | 'edits'>,
): Promise<Comparison> {
  const snapshots = snapshotsOf(conversation);
  const after = edits.at(-1)?.after ?? null;
  const alone = async (): Promise<string | null | undefined> => {
    const content = await replay(conversation, await snapshots.load(after), edits, 'undo');
    return content && snapshots.save(content);
  };
  const interleaved = edits.some((edit, k) => k > 0 && edit.before !== edits[k - 1]?.after);
  const before = (interleaved ? await alone().catch(() => undefined) : undefined) ?? edits[0]?.before;
  return [vscode.Uri.file(path), snapshotUri(conversation, path, before), snapshotUri(conversation, path, after)];
}

export async function openOne([file, left, right]: Comparison, author: string): Promise<void> {
  const nothing = file.with({ scheme: SCHEME });
  await vscode.commands.executeCommand('vscode.diff', left ?? nothing, right ?? nothing, `${basename(file.fsPath)} (${author})`);
}

export async function openMany(comparisons: Comparison[], title: string): Promise<void> {
  await vscode.commands.executeCommand('vscode.changes', title, comparisons);
}
