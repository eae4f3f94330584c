import { type ChangeScope, summarizeChanges } from '../changes';
import { shortPath } from '../text';
import type { Changes } from './chat';
import type { Source } from './source';

const MOST_LISTED_FILES = 200;

/** Undefined when no file has changed. */
export function changesOf({ state, open }: Source, target: ChangeScope): Changes | undefined {
  const { files, added, removed, canUndo, canRedo, unattributed } = summarizeChanges(state, target);
  if (files.length === 0) return undefined;
  const key = `changes-${target.agent ?? target.seq}`;
  const listed = open.has(key) ? files.slice(0, MOST_LISTED_FILES) : undefined;
  const detail = listed?.map(({ edits: _edits, ...file }) => ({ ...file, shown: shortPath(file.path, state.cwd) }));
  return { key, target, files: files.length, added, removed, canUndo, canRedo, unattributed, detail };
}
