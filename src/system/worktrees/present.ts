// Records what the user's folder holds now, without touching their index.
import { copyFile, stat, utimes } from 'node:fs/promises';
import { join } from 'node:path';
import { ifMissing } from '../errors';
import { MOST_FILE_BYTES, statOf } from '../files/content';
import { git, type GitOptions } from '../git';
import { below, entries, type Layout, LIST_CHANGED } from './layout';
import type { Repository } from './repository';

const MOST_UNCOMMITTED = 50_000;
const IDENTITY = Object.fromEntries(
  ['AUTHOR', 'COMMITTER'].flatMap((who) => [
    [`GIT_${who}_NAME`, 'Shoal'],
    [`GIT_${who}_EMAIL`, 'shoal@localhost'],
  ]),
);
/** Copies of an index must stand alone, and have git look at every file. */
export const WHOLE_INDEX = ['-c', 'core.splitIndex=false', '-c', 'core.ignoreStat=false'];

/** git trusts an entry's size and time only when they are older than the index, so a copy must not look newer. */
export async function copyIndex(from: string, to: string): Promise<void> {
  const stats = await stat(from).catch(ifMissing);
  if (!stats) return;
  await copyFile(from, to);
  await utimes(to, stats.atime, Math.floor(stats.mtimeMs / 1000));
}

/** Users hide local changes from git with these two marks. A sparse checkout has the second on all that it leaves out. */
async function unmark({ top, gitDir }: Repository, options: GitOptions): Promise<void> {
  const sparse = await statOf(join(gitDir, 'info/sparse-checkout'));
  const listed = entries(await git(['ls-files', '-z', '-v'], options));
  const marked: string[] = [];
  for (const line of listed.filter((each) => (sparse ? /^h/ : /^[hsS]/).test(each)))
    if (await statOf(join(top, line.slice(2)))) marked.push(`${line.slice(2)}\0`);
  for (const flag of marked.length > 0 ? ['--no-assume-unchanged', '--no-skip-worktree'] : [])
    await git([...WHOLE_INDEX, 'update-index', flag, '-z', '--stdin'], { ...options, input: marked.join('') });
}

/** A commit of what the folder holds now. It is made in an index of its own, and no branch points to it. */
export async function commitPresent(
  repository: Repository,
  { notes }: Layout,
  [parent, parentTree]: string[],
  base: GitOptions,
): Promise<{ commit: string; nested: string[]; huge: string[] }> {
  const { top, gitDir } = repository;
  const index = join(notes, 'present');
  await copyIndex(join(gitDir, 'index'), index);
  const options = { ...base, env: { ...IDENTITY, GIT_INDEX_FILE: index } };
  await unmark(repository, options);
  const changed = entries(await git(LIST_CHANGED, options));
  if (changed.length > MOST_UNCOMMITTED)
    throw new Error(`${top} has over ${MOST_UNCOMMITTED} uncommitted files, too many for a worktree. Commit or ignore them.`);
  const nested = changed.filter((path) => path.endsWith('/'));
  const huge: string[] = [];
  const links: string[] = [];
  for (const path of changed) {
    const stats = await statOf(join(top, path));
    if ((stats?.size ?? 0) > MOST_FILE_BYTES) huge.push(path);
    if (stats?.isSymbolicLink()) links.push(path);
  }
  // A symlink that has replaced a folder takes the place of its files, which git would refuse.
  const replaced = below(links);
  const input = changed.filter((path) => !path.endsWith('/') && !huge.includes(path) && !replaced(path)).join('\0');
  if (input)
    await git([...WHOLE_INDEX, 'update-index', '--add', '--remove', '--replace', '-z', '--stdin'], {
      ...options,
      input: `${input}\0`,
    });
  const tree = await git([...WHOLE_INDEX, 'write-tree'], options);
  if (parent && tree === parentTree) return { commit: parent, nested, huge };
  const args = ['commit-tree', '--no-gpg-sign', '-m', 'Uncommitted work', ...(parent ? ['-p', parent] : []), tree];
  return { commit: await git(args, options), nested, huge };
}
