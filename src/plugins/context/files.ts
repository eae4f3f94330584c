// Finding and reading the files that set agents up. Their text goes to a model's server with no tool call for the gate to see.
import type { Dirent } from 'node:fs';
import { readdir, realpath, stat } from 'node:fs/promises';
import { extname, join, relative, sep } from 'node:path';
import type { Host, Problem } from '../../core/host';
import { messageOf } from '../../protocol/text';
import { ifMissing } from '../../system/errors';
import { isInside } from '../../system/files/paths';

const MOST_BYTES = 1024 * 1024;
const MOST_DEPTH = 4;
const MOST_ENTRIES = 2000;
const PROSE = /^\.(md|mdx|mdc|markdown)$/i;

export interface Place {
  folder: string;
  /** The folders that its links must stay in. Absent for Shoal's own folder, which only the user writes. */
  within?: readonly string[];
}

/** An untrusted workspace has no say in what agents are told. */
export const trustedRoots = (host: Host): readonly string[] => (host.trusted ? host.roots : []);

/** In order of precedence: these folders of each workspace folder, then `personal` in Shoal's own. */
export function placesOf(host: Host, folders: readonly string[], personal: string): Place[] {
  const within = trustedRoots(host);
  const inWorkspace = within.flatMap((root) => folders.map((folder) => ({ folder: join(root, folder), within })));
  return [...inWorkspace, { folder: join(host.dataDir, personal) }];
}

/** Nothing of the file is used. */
export class Unreadable extends Error {
  constructor(
    message: string,
    readonly line?: number,
  ) {
    super(message);
  }
}

export function problemAt(path: string, error: unknown): Problem {
  const line = error instanceof Unreadable ? error.line : undefined;
  return { path, line, severity: 'error', message: `Not loaded. ${messageOf(error)}` };
}

/** Sorted, so that what wins does not depend on the file system. Empty when there is no such folder. */
export async function entriesOf(folder: string): Promise<Dirent[]> {
  const entries = (await readdir(folder, { withFileTypes: true }).catch(ifMissing)) ?? [];
  return entries.sort((a, b) => (a.name < b.name ? -1 : 1));
}

async function confined(path: string, within: Place['within']): Promise<string> {
  const real = await realpath(path);
  const roots = await Promise.all(within?.map((root) => realpath(root)) ?? []);
  if (!within || roots.some((root) => isInside(root, real))) return real;
  throw new Error(`It links to ${real}, outside the workspace. Copy it in, or link it from Shoal's data folder.`);
}

/** The files that `pick` chooses in a place and below it. It looks no deeper where `pick` says that a folder is `whole`. */
export async function findFiles(
  { folder, within }: Place,
  pick: (name: string) => 'file' | 'whole' | undefined,
  problems: Problem[],
): Promise<string[]> {
  const found: string[] = [];
  const seen = new Set<string>();
  const queue = [folder];
  let excess: 'files' | 'folders' | undefined;
  for (const current of queue) {
    try {
      const entries = await entriesOf(current);
      if (entries.length === 0 || seen.size === seen.add(await confined(current, within)).size) continue;
      const picked = entries.filter((entry) => !entry.isDirectory() && pick(entry.name));
      found.push(...picked.slice(0, MOST_ENTRIES + 1).map(({ name }) => join(current, name)));
      if (found.length > MOST_ENTRIES) {
        excess = 'files';
        break;
      }
      if (picked.some(({ name }) => pick(name) === 'whole') || relative(folder, current).split(sep).length >= MOST_DEPTH)
        continue;
      const folders = entries.filter((entry) => !entry.isFile() && !picked.includes(entry) && !entry.name.startsWith('.git'));
      const room = MOST_ENTRIES - queue.length;
      if (folders.length > room) excess = 'folders';
      queue.push(...folders.slice(0, room).map(({ name }) => join(current, name)));
    } catch (error) {
      problems.push(problemAt(current, error));
    }
  }
  if (excess)
    problems.push({
      path: folder,
      severity: 'error',
      message: `It has over ${MOST_ENTRIES} ${excess}, so only some were loaded.`,
    });
  return found.slice(0, MOST_ENTRIES);
}

/** Throws, with the reason, for a file that must not or cannot be loaded. */
export async function readSetupFile(path: string, within: Place['within']): Promise<{ text: string; real: string }> {
  const real = await confined(path, within).catch((error: unknown) => {
    ifMissing(error);
    throw new Error('It links to a file that does not exist.');
  });
  // A link inside the workspace could still name .env or a key.
  if (within && !PROSE.test(extname(real)) && extname(real) !== extname(path))
    throw new Error(`It links to ${real}, which is another kind of file.`);
  const stats = await stat(real);
  if (!stats.isFile()) throw new Error('It is not a regular file.');
  if (stats.size > MOST_BYTES) throw new Error('It is over 1 MB.');
  const { readText } = await import('../../system/files/text');
  return { text: (await readText(real)).replaceAll('\r', '\n'), real };
}
