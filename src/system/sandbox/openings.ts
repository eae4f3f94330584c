// A protected entry that does not exist yet cannot be mounted read-only, so Shoal looks out for one that appears.
import type { Rights } from '../../core/policy';
import type { AgentContext } from '../../core/tool';
import { findGuarded } from '../policy/guarded';
import { realFolder } from '../policy/paths';
import { isPlaceholder, watchForRepositories } from '../policy/planted';

export interface Openings {
  /** The folders of the workspace that a command can write to. */
  writable: string[];
  /** The protected entries at the top of the workspace, when a command could add to them. */
  present?: string[];
}

export interface Lookout {
  /** Warns of what has appeared so far. Never rejects. */
  look(): Promise<unknown>;
  /** For when the program is gone. Never rejects. */
  end(): Promise<unknown>;
}

async function protectedAtTop(roots: readonly string[]): Promise<string[]> {
  const found = (await Promise.all(roots.map((root) => findGuarded(root, 1)))).flatMap(({ protectedPaths }) => protectedPaths);
  const placeholders = await Promise.all(found.map(isPlaceholder));
  return found.filter((_, k) => !placeholders[k]);
}

export async function openingsOf({ preset, roots, isolated }: Rights): Promise<Openings> {
  if (preset === 'read-only') return { writable: [] };
  // A worktree's files pass the gate when they are merged.
  return { writable: await Promise.all(roots.map(realFolder)), present: isolated ? undefined : await protectedAtTop(roots) };
}

/** Once for each entry. */
export async function warnOfNewProtected({ host, rights }: AgentContext, { present }: Partial<Openings>): Promise<void> {
  if (!present) return;
  const created = (await protectedAtTop(rights.roots)).filter((path) => !present.includes(path));
  present.push(...created);
  if (created.length > 0)
    host.warn(
      `${created.join(', ')} appeared while a sandboxed command ran. Git, the editor or Shoal obey what is there, so look it over.`,
    );
}

/** For a program that runs sandboxed commands of its own, at any time until it ends. */
export async function lookOut(ctx: AgentContext): Promise<Lookout> {
  const openings = await openingsOf(ctx.rights);
  const unwatch = await watchForRepositories(ctx.host, openings.writable);
  const look = (): Promise<unknown> => warnOfNewProtected(ctx, openings).catch(() => undefined);
  return { look, end: () => Promise.allSettled([unwatch(), look()]) };
}
