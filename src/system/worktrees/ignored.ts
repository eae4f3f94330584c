// Ignored files are not merged, but one may be the very result that was asked for, so they do not vanish with the worktree.
import { join, relative } from 'node:path';
import type { AgentContext } from '../../core/tool';
import { statOf, walk, writeContent } from '../files/content';
import { namePaths } from '../files/paths';
import { git } from '../git';
import { isEnvFile, realFolder } from '../policy/paths';
import { againstStart, contentIn, type Work, writtenIn } from './collect';
import { entries, type Layout, LIST_IGNORED, type Start, within } from './layout';
import { isCache, isDependencyFolder } from './links';

/** For each ignored file or folder. Anything larger is taken for build output. */
const MOST_FILES = 200;
const MOST_BYTES = 16 * 1024 * 1024;

/** The regular files at or below `path`, or undefined if they are too much, or include one that commands must not read. */
async function smallFiles(path: string): Promise<string[] | undefined> {
  const files: string[] = [];
  let bytes = 0;
  for await (const each of (await statOf(path))?.isDirectory() ? walk(path) : [{ path }]) {
    const stats = await statOf(each.path);
    if (!stats?.isFile()) continue;
    files.push(each.path);
    bytes += stats.size;
    if (files.length > MOST_FILES || bytes > MOST_BYTES || isEnvFile(each.path)) return undefined;
  }
  return files;
}

/** Copies them to where the parent can read them. Returns what it is told. */
export async function saveIgnored(ctx: AgentContext, layout: Layout, start: Start, merged: Work[]): Promise<string> {
  const { top, dependencies, repositories } = start;
  const ignored = entries(await git(LIST_IGNORED, againstStart(ctx, layout, start))).filter(
    (path) => !within(top, [...dependencies, ...repositories], path) && !isDependencyFolder(path) && !isCache(path),
  );
  const folder = join(await realFolder(ctx.rights.outputs), `${ctx.agent.id}-${ctx.agent.worktree?.seq}`);
  const done = new Set(merged.map(({ path }) => path));
  const [saved, dropped]: [string[], string[]] = [[], []];
  for (const entry of [...ignored, ...writtenIn(ctx, start).filter((path) => within(top, dependencies, path))]) {
    if (done.has(join(top, entry))) continue;
    const files = await smallFiles(join(top, entry));
    if (!files) dropped.push(entry);
    const left = files?.filter((file) => !done.has(file) && done.add(file)) ?? [];
    for (const name of left.map((file) => relative(top, file)))
      await writeContent(join(folder, name), await contentIn(top, name));
    if (left.length > 0) saved.push(entry);
  }
  return [
    saved.length > 0 ? ` Git ignores ${namePaths({}, saved)}: not merged, but copied to ${folder}.` : '',
    dropped.length > 0 ? ` Git ignores ${namePaths({}, dropped)}: not merged, and too large or too secret to keep.` : '',
  ].join('');
}
