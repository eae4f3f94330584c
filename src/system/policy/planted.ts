// The sandbox cannot protect a `.git` that is not there yet, and Shoal's own git, which is not confined, would obey one
// that a command made. So a note is filed before such a command starts, and removed only if none has appeared by its end.
import { createHash, randomUUID } from 'node:crypto';
import { existsSync, lstatSync, readdirSync } from 'node:fs';
import { mkdir, readdir, realpath, rm, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import type { Host } from '../../core/host';
import { ifMissing } from '../errors';
import { isInside } from '../files/paths';
import { upFrom } from './paths';

const notesOf = ({ dataDir }: Host): string => join(dataDir, 'unguarded');
const nameOf = (folder: string): string => createHash('sha256').update(folder).digest('hex').slice(0, 32);

/** Codex's sandbox puts an empty `.git` in a folder that has none, for as long as a command runs. It is no repository. */
export function isPlaceholder(path: string): boolean {
  try {
    // A link to an empty folder could be filled under another name.
    return basename(path) === '.git' && lstatSync(path).isDirectory() && readdirSync(path).length === 0;
  } catch {
    return false;
  }
}

async function watch(host: Host, folder: string): Promise<() => Promise<void>> {
  const path = join(folder, '.git');
  const target = async (): Promise<string | undefined> =>
    isPlaceholder(path) ? undefined : realpath(path).catch(() => undefined);
  const before = await target();
  // A link can be replaced, since the mount lies on its target.
  if (before !== undefined && lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink() === false)
    return () => Promise.resolve();
  const note = join(notesOf(host), `${nameOf(folder)}-${randomUUID()}`);
  await mkdir(notesOf(host), { recursive: true, mode: 0o700 });
  await writeFile(note, folder);
  return async () => {
    if ((await target()) === before) await rm(note, { force: true });
  };
}

/** Takes the real folders that a command can write to. Call the result once that command has ended. */
export async function watchForRepositories(host: Host, writable: readonly string[]): Promise<() => Promise<unknown>> {
  const open = writable.flatMap(upFrom).filter((folder) => writable.some((root) => isInside(root, folder)));
  const ends = await Promise.all(open.map((folder) => watch(host, folder)));
  return () => Promise.all(ends.map((end) => end()));
}

/** The nearest folder, from this real one upwards, that has a `.git`. Git would pass over an empty one, and obey files beside it. */
export function checkoutOf(folder: string): string | undefined {
  return upFrom(folder).find((each) => existsSync(join(each, '.git')) && !isPlaceholder(join(each, '.git')));
}

export async function mayBePlanted(host: Host, checkout: string): Promise<boolean> {
  const notes = (await readdir(notesOf(host)).catch(ifMissing)) ?? [];
  const name = nameOf(checkout);
  return notes.some((note) => note.startsWith(name));
}
