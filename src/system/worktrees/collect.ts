import { realpath } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import type { AgentContext } from '../../core/tool';
import { checkSize } from '../changes/transaction';
import { ifMissing } from '../errors';
import { type Content, readContent, sameFile, statOf, walk } from '../files/content';
import { isInside } from '../files/paths';
import { git } from '../git';
import { entries, type Layout, LIST_CHANGED, type Start } from './layout';
import { removeTree } from './remove';

/** One file that differs from the worktree's start. */
export interface Work {
  /** In the worktree. */
  path: string;
  base: Content | null;
  theirs: Content | null;
}

/** Nothing is read through a folder that has become a symlink: it could lead anywhere. */
async function contentIn(top: string, path: string): Promise<Content | null> {
  const folder = dirname(join(top, path));
  if ((await realpath(folder).catch(ifMissing)) !== join(await realpath(top), dirname(path))) return null;
  return readContent(join(top, path), await statOf(join(top, path)));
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

/** Compares with the index of the start, so it makes no difference what the agent has staged, committed or checked out. */
export async function collectWork({ conversation, agent, host }: AgentContext, layout: Layout, start: Start): Promise<Work[]> {
  const { top, gitDir, dependencies, repositories } = start;
  // The worktree's own `.git` file is not consulted, since an agent that is not confined could have pointed it elsewhere.
  const options = { cwd: top, host, env: { GIT_DIR: gitDir, GIT_WORK_TREE: top, GIT_INDEX_FILE: layout.index } };
  const outside = (folders: string[]) => (path: string) =>
    !folders.some((folder) => isInside(join(top, folder), join(top, path)));
  const [listed, tracked] = await Promise.all([
    git(LIST_CHANGED, options).then(entries),
    git(['ls-files', '-z'], options).then(entries),
  ]);
  const changed = listed.filter(outside([...dependencies, ...repositories]));
  const repository = changed.find((path) => path.endsWith('/'));
  if (repository) throw new Error(`${repository} is a git repository of its own, which cannot be merged.`);
  // A file that the agent wrote on purpose counts even if git ignores it.
  const written = [...conversation.state.changes.values()]
    .filter(({ worktree }) => worktree === agent.id)
    .map(({ path }) => relative(top, path))
    .filter(outside(dependencies));
  const portable = (path: string): string => (process.platform === 'win32' ? path.replaceAll('\\', '/') : path);
  const paths = [...new Set([...changed, ...written, ...(await madeInRepositories(start))].map(portable))].sort();

  const bases = join(layout.notes, 'base');
  const known = new Set(tracked);
  const input = paths.map((path) => (known.has(path) ? `${path}\0` : '')).join('');
  await removeTree(bases);
  if (input) await git(['checkout-index', `--prefix=${portable(bases)}/`, '-z', '--stdin'], { ...options, input });
  const work: Work[] = [];
  let bytes = 0;
  for (const path of paths) {
    const [base, theirs] = [known.has(path) ? await contentIn(bases, path) : null, await contentIn(top, path)];
    checkSize((bytes += Math.max(base?.bytes.length ?? 0, theirs?.bytes.length ?? 0)));
    if (!sameFile(base, theirs)) work.push({ path: join(top, path), base, theirs });
  }
  return work;
}
