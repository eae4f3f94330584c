import { homedir } from 'node:os';
import { isAbsolute, join, relative, resolve, sep } from 'node:path';
import { requireCwd, type Rights } from '../../core/policy';

/** A path as a model writes it, made absolute. Symlinks are left for the gate. */
export function resolvePath(rights: Rights, path: string): string {
  if (path.includes('\0')) throw new Error('A path cannot contain a NUL character.');
  if (/^~($|[\\/])/.test(path)) return join(homedir(), path.slice(1));
  return isAbsolute(path) ? resolve(path) : resolve(requireCwd(rights), path);
}

/** Whether `path` is `folder` or lies below it, going by the names alone. */
export function isInside(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way !== '..' && !way.startsWith(`..${sep}`) && !isAbsolute(way);
}

/** Relative inside the working folder, and absolute elsewhere. */
export function shownPath({ cwd }: Pick<Rights, 'cwd'>, path: string): string {
  return cwd !== undefined && isInside(cwd, path) ? relative(cwd, path).replaceAll(sep, '/') || '.' : path;
}

const NAMED_PATHS = 20;

/** For a sentence, so a long list is cut. */
export function namePaths(rights: Pick<Rights, 'cwd'>, paths: readonly string[]): string {
  const named = paths.slice(0, NAMED_PATHS).map((path) => shownPath(rights, path));
  return named.join(', ') + (paths.length > NAMED_PATHS ? ` and ${paths.length - NAMED_PATHS} more` : '');
}
