// The one way that Shoal changes the user's files: one writer at a time, all or none, and through the editor where the user has typed.
import type { Stats } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { basename, dirname } from 'node:path';
import type { Editor } from '../../core/editor';
import { type Content, readContent, removeEmpty, statOf, writeContent } from '../files/content';
import { exclusively } from '../files/exclusive';
import { stampOf } from '../files/seen';
import { decode, type Decoded, encode, plainText } from '../files/text';
import { diffLines, mergeLines } from './diff';

/** A path as the user has it now. */
export interface Current {
  path: string;
  stats?: Stats;
  /** With what is unsaved in the editor. */
  content: Content | null;
  unsaved?: Decoded;
}

export interface Update {
  file: Current;
  next: Content | null;
  /** After a deletion, folders that are left empty go too, up to this one. */
  prune?: string;
}

const MOST_BYTES = 256 * 1024 * 1024;

async function loadCurrent(editor: Editor | undefined, path: string): Promise<Current> {
  const stats = await statOf(path);
  const content = await readContent(path, stats);
  const text = content && !content.link ? editor?.unsavedText(path) : undefined;
  if (!content || text === undefined) return { path, stats, content };
  const unsaved = { ...((await decode(content.bytes)) ?? plainText('')), text };
  const bytes = await encode(unsaved);
  return { path, stats, content: { ...content, bytes: bytes ?? Buffer.from(text) }, unsaved: bytes ? unsaved : plainText(text) };
}

export function checkSize(bytes: number): void {
  if (bytes > MOST_BYTES) throw new Error('That is over 256 MB of files, too much to change at once.');
}

const folded = (path: string): string => path.normalize().toLowerCase();

/** Where names ignore letter case, both ends of a rename lead to one file. It counts only under the name that it really has. */
async function withoutAliases(files: Current[]): Promise<Current[]> {
  const count = new Map<string, number>();
  for (const { path } of files) count.set(folded(path), (count.get(folded(path)) ?? 0) + 1);
  const isAlias = async ({ path, stats }: Current): Promise<boolean> =>
    stats !== undefined && count.get(folded(path)) !== 1 && !(await readdir(dirname(path))).includes(basename(path));
  return Promise.all(files.map(async (file) => ((await isAlias(file)) ? { path: file.path, content: null } : file)));
}

/** No other agent, undo or merge in this process touches these paths until `work` has ended. */
export function withFiles<T>(editor: Editor | undefined, paths: string[], work: (files: Current[]) => Promise<T>): Promise<T> {
  return exclusively(paths, async () => {
    const files: Current[] = [];
    let bytes = 0;
    for (const path of paths) {
      files.push(await loadCurrent(editor, path));
      checkSize((bytes += files.at(-1)?.content?.bytes.length ?? 0));
    }
    return work(await withoutAliases(files));
  });
}

const overtaken = (path: string): Error =>
  new Error(`${path} was changed at that very moment by the user or a command. Try again.`);

async function editDocument(editor: Editor, path: string, unsaved: Decoded, next: Content | null): Promise<boolean> {
  const wanted = next ? (await decode(next.bytes, unsaved.encoding))?.text : unsaved.text;
  return editor.edit(path, (text) => {
    const merged = wanted === undefined || (!next && text !== unsaved.text) ? undefined : mergeLines(unsaved.text, text, wanted);
    if (merged === undefined) throw overtaken(path);
    return diffLines(text, merged);
  });
}

/** Resolves with false when the change is only in the editor. */
async function update(
  editor: Editor | undefined,
  { file: { path, stats, content, unsaved }, next, prune }: Update,
): Promise<boolean> {
  if (editor && unsaved) {
    const saved = await editDocument(editor, path, unsaved, next);
    if (next) return saved;
    if (!saved) throw new Error(`${path} has unsaved changes that could not be saved. Ask the user to save or close it.`);
  } else {
    const now = await statOf(path);
    const stamp = (of: Stats | undefined): string | undefined => (of && !of.isDirectory() ? stampOf(of) : undefined);
    const typed = content && !content.link && editor?.unsavedText(path) !== undefined;
    if (stamp(now) !== stamp(stats) || typed) throw overtaken(path);
  }
  await writeContent(path, next);
  if (!next && prune) await removeEmpty(dirname(path), prune);
  return true;
}

/** Files are written before others are deleted, unless a deletion must first free the name. */
function inOrder(updates: Update[]): Update[] {
  const deleted = new Set(updates.filter(({ next }) => !next).map(({ file }) => folded(file.path)));
  const taken = (path: string): boolean => deleted.has(path) || (dirname(path) !== path && taken(dirname(path)));
  const rank = ({ file, next }: Update): number => (!next ? 1 : file.stats?.isDirectory() || taken(folded(file.path)) ? 2 : 0);
  return updates.toSorted((a, b) => rank(a) - rank(b));
}

/** Call it within `withFiles`. If one update fails, the others are taken back. Returns the paths that the editor could not save. */
export async function applyUpdates(editor: Editor | undefined, updates: Update[]): Promise<string[]> {
  const done: Update[] = [];
  const unsaved: string[] = [];
  try {
    for (const each of inOrder(updates)) {
      if (!(await update(editor, each))) unsaved.push(each.file.path);
      done.push(each);
    }
  } catch (error) {
    for (const { file } of done.reverse())
      await update(editor, { file: await loadCurrent(editor, file.path), next: file.content });
    throw error;
  }
  return unsaved;
}
