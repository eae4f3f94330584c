import pLimit from 'p-limit';
import type { Conversation } from '../../core/conversation';
import type { FileChange } from '../../protocol/change-events';
import { byPath, type Change, type ChangeScope, changesIn } from '../../protocol/changes';
import type { Draft } from '../../protocol/events';
import { LEAD } from '../../protocol/state';
import { messageOf } from '../../protocol/text';
import { lineage } from '../../protocol/tree';
import { canonicalEntry } from '../files/canonical';
import { type Content, sameContent, sameFile } from '../files/content';
import { namePaths } from '../files/paths';
import { mergeContent } from './merge';
import { snapshotsOf } from './snapshots';
import { applyUpdates, type Update, withFiles } from './transaction';

export interface UndoReport {
  done: string[];
  /** Left as they are, because the same lines have changed since. */
  conflicts: string[];
  failures: { path: string; message: string }[];
}

type Direction = 'undo' | 'redo';

const FILES_AT_ONCE = 4;

/** Takes edits out of `content`, or puts them back. Undefined on a conflict. */
export async function replay(
  conversation: Conversation,
  content: Content | null,
  edits: readonly FileChange[],
  direction: Direction,
): Promise<Content | null | undefined> {
  // Edits with nobody else's in between merge as one.
  const runs: Pick<FileChange, 'before' | 'after'>[] = [];
  for (const { before, after } of edits) {
    const last = runs.at(-1);
    if (last && last.after === before) last.after = after;
    else runs.push({ before, after });
  }
  const snapshots = snapshotsOf(conversation);
  let result: Content | null | undefined = content;
  for (const run of direction === 'undo' ? runs.reverse() : runs) {
    const [before, after] = [await snapshots.load(run.before), await snapshots.load(run.after)];
    result = await (direction === 'undo' ? mergeContent(result, after, before) : mergeContent(result, before, after));
    if (result === undefined) break;
  }
  return result;
}

/** A file's changes, together with those of the files that it was moved from or to. */
function units(changes: Change[]): Change[][] {
  const groups = byPath(changes);
  for (const { path, from } of changes) {
    const [target, source] = [groups.get(path), from === undefined ? undefined : groups.get(from)];
    if (!target || !source || target === source) continue;
    target.push(...source);
    for (const change of source) groups.set(change.path, target);
  }
  return [...new Set(groups.values())];
}

/** Returns the changes that it turned, or undefined on a conflict. */
async function turnUnit(conversation: Conversation, unit: Change[], direction: Direction): Promise<Change[] | undefined> {
  const { editor } = conversation.harness.host;
  const undone = direction === 'undo';
  const paths = [...byPath(unit).keys()];
  // An undo passes no gate, so it writes only where the change itself was allowed.
  const [lead, author] = [conversation.contextOf(LEAD), conversation.contextOf(unit[0]?.agent ?? LEAD)];
  for (const path of paths)
    if ((await canonicalEntry(lead, path)) !== path && (await canonicalEntry(author, path)) !== path)
      throw new Error('Its folder has become a symlink.');
  return withFiles(editor, paths, async (files) => {
    // A second click may have waited here behind the first.
    const due = unit.filter((change) => change.undone !== undone).sort((a, b) => a.seq - b.seq);
    const updates: Update[] = [];
    for (const file of files) {
      const edits = due.filter(({ path }) => path === file.path);
      const next = await replay(conversation, file.content, edits, direction);
      if (next === undefined) return undefined;
      const same = next?.mode === undefined ? sameContent : sameFile;
      if (!same(file.content, next)) updates.push({ file, next, prune: edits[0]?.folder });
    }
    if (conversation.log.suspended) throw conversation.log.suspended;
    // Files first: after a crash in between, the same undo finds nothing left to change, and only logs.
    await applyUpdates(editor, updates);
    const seqs = due.map(({ seq }) => seq);
    if (due[0]) conversation.log.append({ type: 'undo', agent: due[0].agent, changes: seqs, undone });
    return due;
  });
}

/** The authors hear of it, and so do those above them, who were told that the work is there. */
function tellAgents(conversation: Conversation, changes: Change[], direction: Direction): void {
  const { state, log } = conversation;
  const concerned = new Map<string, { authors: Set<string>; paths: Set<string> }>();
  for (const { agent, path } of changes) {
    for (const { id } of lineage(state, conversation.agent(agent))) {
      const news = concerned.get(id) ?? { authors: new Set(), paths: new Set() };
      concerned.set(id, news);
      news.authors.add(agent);
      news.paths.add(path);
    }
  }
  const drafts = [...concerned].map(([agent, { authors, paths }]): Draft => {
    const who = [...authors].map((id) => (id === agent ? 'you' : id)).join(', ');
    const named = namePaths(conversation.contextOf(LEAD).rights, [...paths]);
    const text =
      direction === 'undo'
        ? `The user undid the changes that ${who} made to ${named}. Do not make them again unless asked, and read a file before you change it.`
        : `The user restored the changes that ${who} made to ${named}, which had been undone.`;
    return { type: 'message', agent, kind: 'context', wake: 'never', text };
  });
  if (drafts.length > 0) log.append(...drafts);
  log.sync();
}

async function turnUnits(
  conversation: Conversation,
  wanted: Change[][],
  direction: Direction,
): Promise<{ report: UndoReport; turned: Change[] }> {
  // Deletions go first, since one may free the name of a folder that another file needs.
  const removes = (unit: Change[]): number => Number((direction === 'undo' ? unit[0]?.before : unit.at(-1)?.after) === null);
  const report: UndoReport = { done: [], conflicts: [], failures: [] };
  const turned: Change[][] = [];
  const turn = async (unit: Change[]): Promise<void> => {
    const paths = [...byPath(unit).keys()];
    try {
      const changes = await turnUnit(conversation, unit, direction);
      (changes ? report.done : report.conflicts).push(...paths);
      turned.push(changes ?? []);
    } catch (error) {
      report.failures.push(...paths.map((path) => ({ path, message: messageOf(error) })));
    }
  };
  // Waiting for the disk takes most of the time, so files overlap, except those that make or remove folders.
  const inPlace = (unit: Change[]): boolean => unit.every(({ before, after }) => before !== null && after !== null);
  for (const unit of wanted.filter((each) => !inPlace(each)).sort((a, b) => removes(b) - removes(a))) await turn(unit);
  await pLimit(FILES_AT_ONCE).map(wanted.filter(inPlace), turn);
  return { report, turned: turned.flat() };
}

/** Undoes or redoes a scope's changes, file by file, keeping what others have changed since. */
export async function turnChanges(conversation: Conversation, scope: ChangeScope, direction: Direction): Promise<UndoReport> {
  const due = changesIn(conversation.state, scope).filter(
    ({ undone, worktree }) => undone === (direction === 'redo') && !worktree,
  );
  const wanted = units(due).filter((unit) => scope.path === undefined || unit.some(({ path }) => path === scope.path));
  const { report, turned } = await turnUnits(conversation, wanted, direction);
  tellAgents(conversation, turned, direction);
  return report;
}

/** Undoes one agent's changes and strikes them from its record, however many of them had reached the disk. */
export async function takeBack(conversation: Conversation, changes: Change[]): Promise<void> {
  const { turned } = await turnUnits(conversation, units(changes), 'undo');
  const seqs = turned.map(({ seq }) => seq);
  if (turned[0]) conversation.log.append({ type: 'undo', agent: turned[0].agent, changes: seqs, undone: true, failed: true });
}
