import { linkSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { hostname, uptime } from 'node:os';
import { join } from 'node:path';
import { Locked } from '../core/storage';
import { codeOf } from './errors';

interface Owner {
  pid: number;
  host: string;
  /** Tells this process from a later one with its pid. */
  started?: string;
  bootedAt: number;
}

const BOOT_TIME_SLACK_MS = 600_000;

/** Linux only. An ended process that has not been reaped counts as having no start. */
function startOf(pid: number): string | undefined {
  try {
    const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1)?.split(' ');
    return fields?.[0] === 'Z' ? undefined : fields?.[19];
  } catch {
    return undefined;
  }
}

function self(): Owner {
  return { pid: process.pid, host: hostname(), started: startOf(process.pid), bootedAt: Date.now() - 1000 * uptime() };
}

function isAlive(owner: Owner): boolean {
  const me = self();
  const sameBoot = Math.abs(owner.bootedAt - me.bootedAt) < BOOT_TIME_SLACK_MS;
  // Another machine's processes cannot be seen. A laptop's name can change with its network, but then its boot time stays.
  if (owner.host !== me.host && !sameBoot) return true;
  if (owner.started !== undefined) return startOf(owner.pid) === owner.started;
  try {
    process.kill(owner.pid, 0);
    return sameBoot;
  } catch (error) {
    return codeOf(error) === 'EPERM' && sameBoot;
  }
}

function ownerOf(path: string): Owner | undefined {
  try {
    return JSON.parse(readFileSync(path, 'utf8')) as Owner;
  } catch {
    return undefined;
  }
}

function lockNumbers(dir: string): number[] {
  return readdirSync(dir)
    .flatMap((name) => /^lock\.(\d+)$/.exec(name)?.[1] ?? [])
    .map(Number);
}

/**
 * Takes a folder's lock, at once if its owner is dead, and returns the release.
 * Each taker creates the next numbered file, so of two that find the same dead owner only one succeeds.
 */
export function lock(dir: string): () => void {
  const numbers = lockNumbers(dir);
  const latest = Math.max(0, ...numbers);
  const held = join(dir, `lock.${latest}`);
  const owner = ownerOf(held);
  if (owner && isAlive(owner)) {
    const elsewhere = owner.host === hostname() ? '' : ` on ${owner.host}; if that is gone, delete ${held}`;
    throw new Locked(
      `This conversation is open in another window or terminal (process ${owner.pid}${elsewhere}). Close it there first.`,
    );
  }
  const mine = join(dir, `lock.${latest + 1}`);
  const draft = join(dir, `lock.draft-${process.pid}`);
  try {
    writeFileSync(draft, JSON.stringify(self()), { mode: 0o600 });
    // A link appears whole or not at all.
    linkSync(draft, mine);
  } catch (error) {
    if (codeOf(error) === 'EEXIST') return lock(dir);
    throw error;
  } finally {
    rmSync(draft, { force: true });
  }
  // The name was free because others have since taken it, gone past it and cleared it away.
  if (lockNumbers(dir).some((number) => number > latest + 1)) return lock(dir);
  for (const number of numbers) if (number < latest) rmSync(join(dir, `lock.${number}`), { force: true });
  // Emptied and not removed, so that the numbers only rise.
  return () => writeFileSync(mine, '');
}
