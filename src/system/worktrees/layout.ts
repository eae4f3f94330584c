import { readFile, writeFile } from 'node:fs/promises';
import { join, posix } from 'node:path';
import type { Conversation } from '../../core/conversation';
import { ifMissing } from '../errors';
import { isInside } from '../files/paths';

/** What a worktree began as. It lies outside the worktree, where its agent cannot change it. */
export interface Start {
  top: string;
  gitDir: string;
  /** Dependency folders made of links, relative to `top`. Nothing in them is merged. */
  dependencies: string[];
  /** Submodules and nested repositories, whose entries are links too. */
  repositories: string[];
}

export interface Layout {
  /** Holds the worktree. */
  home: string;
  /** Holds the rest. */
  notes: string;
  start: string;
  /** git's index as it was after the checkout. */
  index: string;
}

export const worktreesOf = ({ log }: Conversation): string => join(log.file.dir, 'worktrees');

export function layoutOf(conversation: Conversation, agent: string): Layout {
  const home = join(worktreesOf(conversation), agent);
  const notes = `${home}.start`;
  return { home, notes, start: join(notes, 'start.json'), index: join(notes, 'index') };
}

export async function readStart({ start }: Layout): Promise<Start | undefined> {
  const text = await readFile(start, 'utf8').catch(ifMissing);
  return text === undefined ? undefined : (JSON.parse(text) as Start);
}

export const writeStart = (layout: Layout, start: Start): Promise<void> => writeFile(layout.start, JSON.stringify(start));

export const entries = (listing: string): string[] => [...new Set(listing.split('\0').filter(Boolean))];

/** Tells whether a path lies below one of these. All are as git names them. */
export function below(folders: string[]): (path: string) => boolean {
  const known = new Set(folders);
  const test = (path: string): boolean => path.includes('/') && (known.has(posix.dirname(path)) || test(posix.dirname(path)));
  return test;
}

/** Whether a path is one of these folders or lies below one. All are relative to `top`. */
export function within(top: string, folders: string[], path: string): boolean {
  return folders.some((folder) => isInside(join(top, folder), join(top, path)));
}

export const LIST_IGNORED = [
  'ls-files',
  '-z',
  '--others',
  '--ignored',
  '--directory',
  '--exclude-standard',
  '--exclude=node_modules',
];

/** Files that differ from the index or that it lacks. A folder in the list is a nested repository. */
export const LIST_CHANGED = ['ls-files', '-z', '--modified', '--others', '--exclude-standard', '--exclude=node_modules'];
