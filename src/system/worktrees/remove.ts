import { readdir, readFile, realpath, rm } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { ifMissing } from '../errors';
import { removeEmpty, statOf } from '../files/content';
import { exclusively } from '../files/exclusive';
import { isInside } from '../files/paths';
import { type Layout, readStart } from './layout';

/** Removes links, never what they point to. */
export const removeTree = (path: string): Promise<void> => rm(path, { recursive: true, force: true, maxRetries: 3 });

/** As `git worktree prune`, but only for Shoal's own worktrees: the user's may be on a disk that is not plugged in. */
export async function forgetVanished(commonDir: string, dataDir: string): Promise<void> {
  const folder = join(commonDir, 'worktrees');
  const own = await realpath(dataDir);
  for (const name of (await readdir(folder).catch(ifMissing)) ?? []) {
    const link = await readFile(join(folder, name, 'gitdir'), 'utf8').catch(ifMissing);
    const path = link && resolve(folder, name, link.trim());
    if (path && isInside(own, path) && !(await statOf(path))) await removeTree(join(folder, name));
  }
  await removeEmpty(folder, folder);
}

export async function removeWorktree(layout: Layout, dataDir: string): Promise<void> {
  const start = await readStart(layout).catch(() => undefined);
  await removeTree(layout.home);
  const commonDir = start && dirname(dirname(start.gitDir));
  if (commonDir) await exclusively([commonDir], () => forgetVanished(commonDir, dataDir));
  await removeTree(layout.notes);
}
