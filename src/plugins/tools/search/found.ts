// What glob and grep do with the names that ripgrep finds.
import { closeSync, fstatSync } from 'node:fs';
import { basename } from 'node:path';
import picomatch from 'picomatch';
import { pin } from '../../../system/files/pinned';

export const IGNORED = 'Git-ignored files are skipped unless path names them.';
export const LEFT_OUT = '[Some files are left out: they moved during the search, or their names are not UTF-8.]';

/** ripgrep's own globs would override .gitignore. As there, a pattern without a slash matches at any depth. */
export function matcher(pattern: string, anchored = pattern.includes('/')): (path: string) => boolean {
  const matches = picomatch(pattern, { dot: true });
  return (path) => matches(anchored ? path : basename(path));
}

export const withinRoot = (path: string): string => path.replace(/^\.\//, '');

/** ripgrep walks by name, so a symlink swapped in meanwhile can lead it anywhere. Undefined unless a file is really at `real`. */
export function pinFound(real: string): number | undefined {
  try {
    const descriptor = pin(real);
    if (fstatSync(descriptor).isFile()) return descriptor;
    closeSync(descriptor);
  } catch {
    // It has moved.
  }
  return undefined;
}
