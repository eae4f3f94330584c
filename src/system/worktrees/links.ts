// Dependencies are usable in a worktree without a copy: the folder is real, and each thing in it is a link.
import { copyFile, cp, mkdir, readdir, readlink, realpath, stat, symlink } from 'node:fs/promises';
import { basename, join, relative, resolve } from 'node:path';
import { codeOf } from '../errors';
import { isInside } from '../files/paths';

const DEPENDENCIES = ['node_modules', 'bower_components', '.venv', 'venv', 'vendor', 'Pods', 'deps'];
/** Left out, so that tools make their own in the worktree. */
const NOT_LINKED = /^(\.git|\.cache|\.tmp|\.temp|\.vite.*|\.vitest.*|\.astro|\.svelte.*|__pycache__)$/;
/** These hold packages and links to packages, so they are made real too. */
const GROUP = /^(@.+|\.bin)$/;

export const isCache = (path: string): boolean => NOT_LINKED.test(basename(path));
export const isDependencyFolder = (path: string): boolean => DEPENDENCIES.includes(basename(path));

async function link(target: string, path: string, original: string): Promise<void> {
  if (process.platform !== 'win32') return symlink(target, path);
  // Without privileges, Windows can link only folders.
  const stats = await stat(original).catch(() => undefined);
  if (stats) await (stats.isDirectory() ? symlink(target, path, 'junction') : copyFile(original, path));
}

/** A link into the repository, such as a monorepo's own package, is pointed at the same place in the worktree. */
export async function mirror(folder: string, repository: string, worktree: string): Promise<void> {
  const source = await realpath(join(repository, folder)).catch(() => undefined);
  if (source === undefined || !(await stat(source)).isDirectory()) return;
  await mkdir(join(worktree, folder), { recursive: true });
  const entries = (await readdir(source, { withFileTypes: true })).filter(({ name }) => !isCache(name));
  await Promise.all(
    entries.map(async (entry) => {
      if (entry.isDirectory() && GROUP.test(entry.name)) return mirror(join(folder, entry.name), repository, worktree);
      const original = join(source, entry.name);
      // git reads none through a link, and a virtual environment is often ignored by its own.
      if (entry.name === '.gitignore' && entry.isFile() && isDependencyFolder(folder))
        return cp(original, join(worktree, folder, entry.name), { force: false });
      const target = entry.isSymbolicLink() ? resolve(source, await readlink(original)) : undefined;
      const own = target !== undefined && isInside(repository, target) ? join(worktree, relative(repository, target)) : undefined;
      await link(own ?? target ?? original, join(worktree, folder, entry.name), original).catch((error: unknown) => {
        // A tracked file of that name has been checked out.
        if (codeOf(error) !== 'EEXIST') throw error;
      });
    }),
  );
}
