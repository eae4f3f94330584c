// A program with everything that it started. Shells and agents put their children in other process groups, and daemons
// leave their parents, so a member is known by any of: its session, its ancestry, or a mark in its environment.
import { setTimeout as delay } from 'node:timers/promises';
import { type Entry, listProcesses } from './table';

export interface Family {
  pid: number;
  mark: string;
  /** In seconds since boot. */
  started: number;
}

export const MARKS = 'SHOAL_PROCESS_MARKS';
const GRACE_MS = 1000;
const MOST_POLL_MS = 50;
/** A process in an uninterruptible wait does not die even of SIGKILL. */
const GIVE_UP_MS = 2500;
/** The clocks that date a process and a family tick differently. */
const CLOCK_SLACK_S = 1;

const identity = ({ pid, started }: Entry): string => `${pid}@${started}`;

/** `known` remembers members whose only tie was a parent that has died since. */
async function membersOf(family: Family, known: Set<string>): Promise<Entry[]> {
  const entries = await listProcesses(family.started - CLOCK_SLACK_S);
  const members = new Set(
    entries.filter(
      (entry) =>
        entry.pid === family.pid ||
        entry.leader === family.pid ||
        entry.environment.includes(family.mark) ||
        known.has(identity(entry)),
    ),
  );
  for (const member of members) {
    known.add(identity(member));
    for (const entry of entries) {
      // An older process names a dead one whose id the member now has.
      const younger = (entry.started ?? 0) >= (member.started ?? 0);
      if (younger && (entry.parent === member.pid || entry.leader === member.pid)) members.add(entry);
    }
  }
  return [...members].filter(({ pid }) => pid !== process.pid);
}

function signal(pid: number, name: NodeJS.Signals): void {
  try {
    process.kill(pid, name);
  } catch {
    // It has ended, or now belongs to another user.
  }
}

/** SIGTERM, and SIGKILL for whatever is left after `graceMs`. Resolves when none is left, and never rejects. */
export async function endFamily(family: Family, graceMs = GRACE_MS): Promise<void> {
  const known = new Set<string>();
  const began = performance.now();
  try {
    for (let round = 0; performance.now() - began < graceMs + GIVE_UP_MS; round++) {
      const members = await membersOf(family, known);
      if (members.length === 0) return;
      const late = performance.now() - began >= graceMs;
      if (late || round === 0) for (const { pid } of members) signal(pid, late ? 'SIGKILL' : 'SIGTERM');
      await delay(Math.min(2 ** round, MOST_POLL_MS));
    }
  } catch {
    // With no list of processes, the group is all that can be reached.
  }
  signal(process.platform === 'win32' ? family.pid : -family.pid, 'SIGKILL');
}
