// A protected entry that does not exist yet cannot be mounted read-only, so Shoal looks out for one that appears.
import { lstatSync } from 'node:fs';
import type { Host } from '../../core/host';
import type { Rights } from '../../core/policy';
import type { AgentContext } from '../../core/tool';
import { findGuarded } from '../policy/guarded';
import { realFolder } from '../policy/paths';
import { isPlaceholder, watchForRepositories } from '../policy/planted';

export interface Openings {
  /** The folders of the workspace that a command can write to. */
  writable: string[];
  /** The protected entries at the top of the workspace, when a command could add to them. */
  top?: { roots: readonly string[]; present: string[] };
}

export interface Lookout {
  /** Warns of what has appeared so far. Never rejects. */
  look(): Promise<unknown>;
  /** For when the program is gone. Never rejects. */
  end(): Promise<unknown>;
}

/** Many commands and programs can see the same entry appear. */
const reported = new WeakMap<Host, Set<string>>();

async function protectedAtTop(roots: readonly string[]): Promise<string[]> {
  const found = await Promise.all(roots.map((root) => findGuarded(root, 1)));
  return found.flatMap(({ protectedPaths }) => protectedPaths).filter((path) => !isPlaceholder(path));
}

export async function openingsOf({ preset, roots, isolated }: Rights): Promise<Openings> {
  if (preset === 'read-only') return { writable: [] };
  const writable = await Promise.all(roots.map(realFolder));
  // A worktree's files pass the gate when they are merged.
  return isolated ? { writable } : { writable, top: { roots, present: await protectedAtTop(roots) } };
}

/** An entry that was deleted and made again is news too. */
function isNews(host: Host, path: string): boolean {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  const known = reported.get(host) ?? new Set();
  // Some file systems keep no time of birth.
  const entry = `${stats?.ino} ${stats?.birthtimeMs || stats?.ctimeMs} ${path}`;
  if (!stats || known.has(entry)) return false;
  reported.set(host, known.add(entry));
  return true;
}

export async function warnOfNewProtected(host: Host, { top }: Partial<Openings>): Promise<void> {
  if (!top) return;
  const created = (await protectedAtTop(top.roots)).filter((path) => !top.present.includes(path) && isNews(host, path));
  if (created.length > 0)
    host.warn(
      `${created.join(', ')} appeared while a sandboxed command ran. Git, the editor or Shoal obey what is there, so look it over.`,
    );
}

/** For a program that runs sandboxed commands of its own, at any time until it ends. */
export async function lookOut({ host, rights }: AgentContext): Promise<Lookout> {
  const openings = await openingsOf(rights);
  const unwatch = await watchForRepositories(host, openings.writable);
  const look = (): Promise<unknown> => warnOfNewProtected(host, openings).catch(() => undefined);
  return { look, end: () => Promise.allSettled([unwatch(), look()]) };
}
