// One name for each file, so that writers take turns and changes add up whichever link led to it.
import { basename, dirname, join, relative } from 'node:path';
import type { Rights } from '../../core/policy';
import { realFolder, realLocation } from '../policy/paths';
import { isInside } from './paths';

type Folders = Pick<Rights, 'roots' | 'scratch'>;

/** With every symlink resolved, except those in the workspace's own path: the editor knows its files by that. */
export async function canonicalPath({ roots, scratch }: Folders, path: string): Promise<string> {
  const real = await realLocation(path);
  for (const root of [...roots, scratch]) {
    const realRoot = await realFolder(root);
    if (isInside(realRoot, real)) return join(root, relative(realRoot, real));
  }
  return real;
}

/** The same, but a symlink at the end stands for itself. */
export async function canonicalEntry(rights: Folders, path: string): Promise<string> {
  return join(await canonicalPath(rights, dirname(path)), basename(path));
}
