import { mkdir, realpath } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import type { AgentContext } from '../../core/tool';
import { checkSize } from '../changes/transaction';
import { ifMissing } from '../errors';
import { type Content, readContent, sameFile, statOf, walk } from '../files/content';
import { git, type GitOptions } from '../git';
import { below, entries, type Layout, LIST_CHANGED, type Start, within } from './layout';
import { removeTree } from './remove';

/** One file that differs from the worktree's start. */
export interface Work {
  /** In the worktree. */
  path: string;
  base: Content | null;
  theirs: Content | null;
}

/** Nothing is read through a folder that has become a symlink: it could lead anywhere. */
export async function contentIn(top: string, path: string): Promise<Content | null> {
  const real = join(await realpath(top), path);
  if ((await realpath(dirname(real)).catch(ifMissing)) !== dirname(real)) return null;
  return readContent(real, await statOf(real));
}

/** git does not look into these, and all but the links there is the agent's work. */
async function madeInRepositories({ top, repositories }: Start): Promise<string[]> {
  const made: string[] = [];
  for (const folder of repositories.map((each) => join(top, each))) {
    if (!(await statOf(folder))?.isDirectory()) continue;
    for await (const { path, kind } of walk(folder)) if (kind === 'file') made.push(relative(top, path));
  }
  return made;
}

/** The worktree's own `.git` file is not consulted, since an agent that is not confined could have pointed it elsewhere. */
export function againstStart({ host }: AgentContext, { index }: Layout, { top, gitDir }: Start, tree = top): GitOptions {
  return { cwd: tree, host, env: { GIT_DIR: gitDir, GIT_WORK_TREE: tree, GIT_INDEX_FILE: index } };
}

/** What the file tools changed in the worktree, relative to its top. */
export function writtenIn({ conversation, agent }: AgentContext, { top }: Start): string[] {
  return [...conversation.state.changes.values()]
    .filter(({ worktree }) => worktree === agent.id)
    .map(({ path }) => relative(top, path));
}

/** Compares with the index of the start, so it makes no difference what the agent has staged, committed or checked out. */
export async function collectWork(ctx: AgentContext, layout: Layout, start: Start): Promise<Work[]> {
  const { top, dependencies, repositories } = start;
  const options = againstStart(ctx, layout, start);
  const [listed, tracked] = await Promise.all([
    git(LIST_CHANGED, options).then(entries),
    git(['ls-files', '-z'], options).then(entries),
  ]);
  const changed = listed.filter((path) => !within(top, [...dependencies, ...repositories], path));
  const repository = changed.find((path) => path.endsWith('/'));
  if (repository) throw new Error(`${repository} is a git repository of its own, which cannot be merged.`);
  // A file that the agent wrote on purpose counts even if git ignores it.
  const written = writtenIn(ctx, start).filter((path) => !within(top, dependencies, path));
  // git finds a folder's files unchanged through a symlink that has taken its place.
  const replaced = tracked.filter(below(changed));
  const portable = (path: string): string => (process.platform === 'win32' ? path.replaceAll('\\', '/') : path);
  const paths = [...new Set([...changed, ...replaced, ...written, ...(await madeInRepositories(start))].map(portable))].sort();

  const bases = join(layout.notes, 'base');
  const known = new Set(tracked);
  const input = paths.map((path) => (known.has(path) ? `${path}\0` : '')).join('');
  await removeTree(bases);
  await mkdir(bases);
  // In a tree of its own, so that the attributes of the start apply, and not those that the agent has left.
  if (input) await git(['checkout-index', '-z', '--stdin'], { ...againstStart(ctx, layout, start, bases), input });
  const work: Work[] = [];
  let bytes = 0;
  for (const path of paths) {
    const [base, theirs] = [known.has(path) ? await contentIn(bases, path) : null, await contentIn(top, path)];
    if (!base && !theirs && path.includes('\uFFFD')) throw new Error(`the name of ${path} is not UTF-8. Rename it.`);
    checkSize((bytes += Math.max(base?.bytes.length ?? 0, theirs?.bytes.length ?? 0)));
    if (!sameFile(base, theirs)) work.push({ path: join(top, path), base, theirs });
  }
  return work;
}
