// One name for each file, so that writers take turns and changes add up whichever link led to it.
import { basename, dirname, join, relative } from 'node:path';
import type { AgentContext } from '../../core/tool';
import { judgedLocation, realFolder } from '../policy/paths';
import { isInside } from './paths';

/** With every symlink resolved, except those in the workspace's own path: the editor knows its files by that. */
export async function canonicalPath(ctx: AgentContext, path: string): Promise<string> {
  const { roots, scratch } = ctx.rights;
  const real = await judgedLocation(ctx, path);
  for (const root of [...roots, scratch]) {
    const realRoot = await realFolder(root);
    if (isInside(realRoot, real)) return join(root, relative(realRoot, real));
  }
  return real;
}

/** The same, but a symlink at the end stands for itself. */
export async function canonicalEntry(ctx: AgentContext, path: string): Promise<string> {
  return join(await canonicalPath(ctx, dirname(path)), basename(path));
}
