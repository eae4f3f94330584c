import { setImmediate as breathe } from 'node:timers/promises';
import type { Conversation } from '../../core/conversation';
import type { FileChange } from '../../protocol/change-events';
import type { Content } from '../files/content';
import { decode } from '../files/text';
import { countLines, diffLines, unifiedHunks } from './diff';
import { snapshotsOf } from './snapshots';

/** Undefined for binary data. */
export async function textOf(content: Content | null): Promise<string | undefined> {
  return content ? (await decode(content.bytes))?.text : '';
}

/** Stores both versions, and counts the lines between them. A binary file has no hunks. */
export async function describeChange(
  conversation: Conversation,
  path: string,
  before: Content | null,
  after: Content | null,
): Promise<{ change: FileChange; hunks: Iterable<string> }> {
  const snapshots = snapshotsOf(conversation);
  const names = { before: await snapshots.save(before), after: await snapshots.save(after) };
  const [old, now] = [await textOf(before), await textOf(after)];
  if (old === undefined || now === undefined) return { change: { path, ...names, added: 0, removed: 0 }, hunks: [] };
  await breathe();
  const edits = diffLines(old, now);
  const added = edits.reduce((sum, { text }) => sum + countLines(text), 0);
  const removed = edits.reduce((sum, { start, end }) => sum + countLines(old, start, end), 0);
  return { change: { path, ...names, added, removed }, hunks: unifiedHunks(old, edits) };
}
