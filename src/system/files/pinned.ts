// A running command can swap a symlink into a path after the gate has judged it. Linux tells where an open file really is,
// and lets it be named by its descriptor, so there such a swap leads nowhere.
import { closeSync, constants, existsSync, openSync, readlinkSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { expectedLocation } from '../policy/paths';

export const DESCRIPTORS = '/proc/self/fd';
export const CAN_PIN = process.platform === 'linux' && existsSync(DESCRIPTORS);
/** Takes hold of a file without opening it for reading, so a pipe does not block. Node has no name for it. */
const O_PATH = 0o10000000;

/** Flags that read a file, but not through a symlink at the end of its path. */
export const READ_ITSELF = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK;

/** A descriptor of what is at `real`, a path with no symlinks. Only where `CAN_PIN`. The caller closes it. */
export function pin(real: string): number {
  const descriptor = openSync(real, O_PATH);
  // An atomic write may just have replaced it, and a disk that ignores case may spell it otherwise.
  const found = readlinkSync(`${DESCRIPTORS}/${descriptor}`).toLowerCase();
  if ([real, `${real} (deleted)`].some((name) => name.toLowerCase() === found)) return descriptor;
  closeSync(descriptor);
  throw new Error(`${real} was moved or became a symlink at that very moment. Try again.`);
}

/** `work` gets a name for what is at `real` now, which no later swap changes. */
export async function pinned<T>(real: string, work: (alias: string) => Promise<T>): Promise<T> {
  if (!CAN_PIN) return work(real);
  const descriptor = pin(real);
  const alias = `${DESCRIPTORS}/${descriptor}`;
  try {
    return await work(alias);
  } catch (error) {
    if (error instanceof Error && error.message.includes(alias)) error.message = error.message.replaceAll(alias, real);
    throw error;
  } finally {
    closeSync(descriptor);
  }
}

/** The same for the folder of a canonical path. `work` gets a name for the entry in it. */
export async function inPinnedFolder<T>(path: string, work: (alias: string) => Promise<T>): Promise<T> {
  return pinned(await expectedLocation(dirname(path)), (folder) => work(join(folder, basename(path))));
}
