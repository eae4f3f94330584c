import { createHash, randomUUID } from 'node:crypto';
import type { Stats } from 'node:fs';
import { lstat, mkdir, open, readdir, readFile, readlink, rename, rm, rmdir, symlink, unlink } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { codeOf, ifMissing } from '../errors';
import { isInside } from './paths';
import { inPinnedFolder, READ_ITSELF } from './pinned';
import { requireFile } from './problems';

/** What a path holds. Null stands for no file. */
export interface Content {
  /** For a symlink, its target. */
  bytes: Buffer;
  /** Permission bits. Without them, a new file gets the usual ones. */
  mode?: number;
  link?: boolean;
}

export const MOST_FILE_BYTES = 64 * 1024 * 1024;

export const statOf = (path: string): Promise<Stats | undefined> => lstat(path).catch(ifMissing);

export async function readContent(path: string, stats: Stats | undefined): Promise<Content | null> {
  if (!stats || stats.isDirectory()) return null;
  if (stats.isSymbolicLink()) return { bytes: await inPinnedFolder(path, (link) => readlink(link, 'buffer')), link: true };
  requireFile(stats, path);
  if (stats.size > MOST_FILE_BYTES) throw new Error(`${path} is over 64 MB, too large to keep a copy for undo. Use a command.`);
  return { bytes: await inPinnedFolder(path, (file) => readFile(file, { flag: READ_ITSELF })), mode: stats.mode & 0o7777 };
}

/** Whatever their permissions. */
export function sameContent(a: Content | null, b: Content | null): boolean {
  return a && b ? !a.link === !b.link && a.bytes.equals(b.bytes) : a === b;
}

export const sameFile = (a: Content | null, b: Content | null): boolean => sameContent(a, b) && a?.mode === b?.mode;

async function create(path: string, { bytes, mode, link }: Content, replaced: Stats | undefined): Promise<void> {
  if (link) return symlink(bytes, path);
  const file = await open(path, 'wx', mode);
  try {
    await file.writeFile(bytes);
    // Only a privileged process can give a file away.
    if (replaced) await file.chown(replaced.uid, replaced.gid).catch(() => undefined);
    if (mode !== undefined) await file.chmod(mode);
    await file.sync();
  } finally {
    await file.close();
  }
}

/** With the folders around it. `mode` is for a new one, and the user's umask applies. */
export async function makeFolder(path: string, mode?: number): Promise<void> {
  if (await statOf(path)) return;
  await makeFolder(dirname(path));
  await inPinnedFolder(path, (folder) => mkdir(folder, mode)).catch((error: unknown) => {
    // Another write has just made it.
    if (codeOf(error) !== 'EEXIST') throw error;
  });
}

/** A reader, or a crash, finds the old content or the new, never a part. A symlink at `path` is replaced, not followed. */
export async function writeContent(path: string, content: Content | null): Promise<void> {
  if (!content) return inPinnedFolder(path, unlink).catch(ifMissing);
  await makeFolder(dirname(path));
  return inPinnedFolder(path, (alias) => replace(alias, content));
}

/** Named after the file, so that writing it again clears away what a kill left behind. */
async function temporaryFor(path: string): Promise<string> {
  const named = (seed: string): string =>
    join(dirname(path), `.shoal-${createHash('sha256').update(seed).digest('hex').slice(0, 12)}.tmp`);
  const usual = named(basename(path));
  // If another process was still writing that one, its rename must fail rather than take ours half written.
  return unlink(usual).then(
    () => named(randomUUID()),
    () => usual,
  );
}

async function replace(path: string, content: Content): Promise<void> {
  const replaced = await statOf(path);
  if (replaced?.isDirectory()) await rmdir(path);
  const temporary = await temporaryFor(path);
  try {
    await create(temporary, content, replaced);
    await rename(temporary, path);
  } catch (error) {
    await rm(temporary, { force: true });
    throw error;
  }
}

/** Removes `folder` and its parents up to `outermost`, as far as they are empty. */
export async function removeEmpty(folder: string, outermost: string): Promise<void> {
  if (!isInside(outermost, folder)) return;
  await inPinnedFolder(folder, rmdir).then(
    () => removeEmpty(dirname(folder), outermost),
    () => undefined,
  );
}

/** The outermost of the folders around `path` that do not exist. */
export async function missingFolder(path: string): Promise<string | undefined> {
  const folder = dirname(path);
  return folder === path || (await statOf(folder))?.isFile() === false ? undefined : ((await missingFolder(folder)) ?? folder);
}

/** Everything below a folder, parents first. Symlinks are not followed. */
export async function* walk(folder: string): AsyncGenerator<{ path: string; kind: 'file' | 'folder' | 'link' }> {
  for (const entry of await readdir(folder, { withFileTypes: true })) {
    const path = join(folder, entry.name);
    yield { path, kind: entry.isDirectory() ? 'folder' : entry.isSymbolicLink() ? 'link' : 'file' };
    if (entry.isDirectory()) yield* walk(path);
  }
}
