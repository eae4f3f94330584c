import { readFile } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';

/** Where a `.git` that is a file points to: the checkout's own git folder, then the one that it shares. */
export async function gitFolders(path: string): Promise<string[]> {
  const target = basename(path) === '.git' && /^gitdir: (.+)/.exec(await readFile(path, 'utf8').catch(() => ''))?.[1];
  if (!target) return [];
  const own = resolve(dirname(path), target);
  return [own, resolve(own, (await readFile(join(own, 'commondir'), 'utf8').catch(() => '')).trim())];
}
