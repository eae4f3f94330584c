// Finds the protected entries and the .env files that a folder holds.
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { isEnvFile, isProtectedName } from './paths';

export interface Guarded {
  protectedPaths: string[];
  envFiles: string[];
}

const MOST_LEVELS = 4;
const MOST_FOLDERS = 2000;
/** Dependencies and build output, which are large and hold nothing of the user's. */
const SKIPPED = /^(\..*|node_modules|vendor|venv|target|dist|build|out|__pycache__)$/;
/** A walk of more folders than this is too slow to repeat for every command. */
const QUICK_FOLDERS = 100;
const REMEMBER_MS = 30_000;

/** Breadth first, so that the limits cut off the deepest. */
export async function findGuarded(root: string, levels = MOST_LEVELS): Promise<Guarded & { folders: number }> {
  const found = { protectedPaths: [] as string[], envFiles: [] as string[], folders: 0 };
  let level = [root];
  for (let depth = 0; depth < levels && level.length > 0; depth++) {
    const next: string[] = [];
    const visit = async (folder: string): Promise<void> => {
      for (const entry of await readdir(folder, { withFileTypes: true }).catch(() => [])) {
        if (isProtectedName(entry.name)) found.protectedPaths.push(join(folder, entry.name));
        else if (entry.isDirectory() && !SKIPPED.test(entry.name)) next.push(join(folder, entry.name));
        else if (!entry.isDirectory() && isEnvFile(entry.name)) found.envFiles.push(join(folder, entry.name));
      }
    };
    await Promise.all(level.map(visit));
    found.folders += level.length;
    level = next.sort().slice(0, MOST_FOLDERS - found.folders);
  }
  return found;
}

const remembered = new Map<string, Guarded>();

/** In a large workspace, what lies below the top level may be out of date by `REMEMBER_MS`. */
export async function recentlyGuarded(root: string): Promise<Guarded> {
  const earlier = remembered.get(root);
  const found = await findGuarded(root, earlier ? 1 : MOST_LEVELS);
  if (found.folders > QUICK_FOLDERS) {
    remembered.set(root, found);
    setTimeout(() => remembered.delete(root), REMEMBER_MS).unref();
  }
  return {
    protectedPaths: [...new Set([...found.protectedPaths, ...(earlier?.protectedPaths ?? [])])],
    envFiles: [...new Set([...found.envFiles, ...(earlier?.envFiles ?? [])])],
  };
}
