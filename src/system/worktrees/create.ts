import { copyFile, mkdir, readFile, stat, utimes } from 'node:fs/promises';
import { basename, join, resolve } from 'node:path';
import type { AgentContext } from '../../core/tool';
import { ifMissing } from '../errors';
import { MOST_FILE_BYTES, statOf } from '../files/content';
import { exclusively } from '../files/exclusive';
import { git, type GitOptions } from '../git';
import { permitCheckout } from '../policy/repository';
import { below, entries, type Layout, LIST_CHANGED, LIST_IGNORED, writeStart } from './layout';
import { isDependencyFolder, mirror } from './links';
import { forgetVanished } from './remove';
import { findRepository, ifRefused, type Repository } from './repository';

const MOST_UNCOMMITTED = 50_000;
const IDENTITY = Object.fromEntries(
  ['AUTHOR', 'COMMITTER'].flatMap((who) => [
    [`GIT_${who}_NAME`, 'Shoal'],
    [`GIT_${who}_EMAIL`, 'shoal@localhost'],
  ]),
);
/** Copies of an index must stand alone, and have git look at every file. */
const WHOLE_INDEX = ['-c', 'core.splitIndex=false', '-c', 'core.ignoreStat=false'];

/** git trusts an entry's size and time only when they are older than the index, so a copy must not look newer. */
async function copyIndex(from: string, to: string): Promise<void> {
  const stats = await stat(from).catch(ifMissing);
  if (!stats) return;
  await copyFile(from, to);
  await utimes(to, stats.atime, Math.floor(stats.mtimeMs / 1000));
}

/** Users hide local changes from git with these two marks. A sparse checkout has the second on all that it leaves out. */
async function unmark({ top, gitDir }: Repository, options: GitOptions): Promise<void> {
  const sparse = await statOf(join(gitDir, 'info/sparse-checkout'));
  const listed = entries(await git(['ls-files', '-z', '-v'], options));
  const marked: string[] = [];
  for (const line of listed.filter((each) => (sparse ? /^h/ : /^[hsS]/).test(each)))
    if (await statOf(join(top, line.slice(2)))) marked.push(`${line.slice(2)}\0`);
  for (const flag of marked.length > 0 ? ['--no-assume-unchanged', '--no-skip-worktree'] : [])
    await git([...WHOLE_INDEX, 'update-index', flag, '-z', '--stdin'], { ...options, input: marked.join('') });
}

/** A commit of what the folder holds now. It is made in an index of its own, and no branch points to it. */
async function commitPresent(
  repository: Repository,
  { notes }: Layout,
  [parent, parentTree]: string[],
  base: GitOptions,
): Promise<{ commit: string; nested: string[]; huge: string[] }> {
  const { top, gitDir } = repository;
  const index = join(notes, 'present');
  await copyIndex(join(gitDir, 'index'), index);
  const options = { ...base, env: { ...IDENTITY, GIT_INDEX_FILE: index } };
  await unmark(repository, options);
  const changed = entries(await git(LIST_CHANGED, options));
  if (changed.length > MOST_UNCOMMITTED)
    throw new Error(`${top} has over ${MOST_UNCOMMITTED} uncommitted files, too many for a worktree. Commit or ignore them.`);
  const nested = changed.filter((path) => path.endsWith('/'));
  const huge: string[] = [];
  const links: string[] = [];
  for (const path of changed) {
    const stats = await statOf(join(top, path));
    if ((stats?.size ?? 0) > MOST_FILE_BYTES) huge.push(path);
    if (stats?.isSymbolicLink()) links.push(path);
  }
  // A symlink that has replaced a folder takes the place of its files, which git would refuse.
  const replaced = below(links);
  const input = changed.filter((path) => !path.endsWith('/') && !huge.includes(path) && !replaced(path)).join('\0');
  if (input)
    await git([...WHOLE_INDEX, 'update-index', '--add', '--remove', '--replace', '-z', '--stdin'], {
      ...options,
      input: `${input}\0`,
    });
  const tree = await git([...WHOLE_INDEX, 'write-tree'], options);
  if (parent && tree === parentTree) return { commit: parent, nested, huge };
  const args = ['commit-tree', '--no-gpg-sign', '-m', 'Uncommitted work', ...(parent ? ['-p', parent] : []), tree];
  return { commit: await git(args, options), nested, huge };
}

async function dependencyFolders(options: GitOptions): Promise<string[]> {
  return entries(await git(LIST_IGNORED, options)).filter(isDependencyFolder);
}

async function submodules(options: GitOptions): Promise<string[]> {
  if (!(await statOf(join(options.cwd, '.gitmodules')))) return [];
  const staged = entries(await git(['ls-files', '-z', '--stage'], options));
  return staged.filter((line) => line.startsWith('160000 ')).map((line) => line.slice(line.indexOf('\t') + 1));
}

/** Returns the worktree's git folder. */
async function register(
  { commonDir }: Repository,
  top: string,
  commit: string,
  dataDir: string,
  options: GitOptions,
): Promise<string> {
  // Two of these at once can trip over each other's half-written entries. The slow part, the checkout, needs no turn.
  await exclusively([commonDir], async () => {
    await forgetVanished(commonDir, dataDir);
    await git(['worktree', 'add', '--quiet', '--detach', '--no-checkout', top, commit], options);
  });
  return resolve(top, (await readFile(join(top, '.git'), 'utf8')).replace(/^gitdir: /, '').trim());
}

/** Moves a fresh checkout on to `commit`, touching only the files that differ. */
async function advance(gitDir: string, from: string, commit: string, options: GitOptions): Promise<void> {
  // git would read again every file as new as the index, in case it was changed unnoticed. None has been.
  const soon = new Date(Date.now() + 2000);
  await utimes(join(gitDir, 'index'), soon, soon);
  await everyOne([
    git([...WHOLE_INDEX, 'read-tree', '-m', '-u', '--no-recurse-submodules', from, commit], options),
    git(['update-ref', '--no-deref', 'HEAD', commit], options),
  ]);
}

/** As `Promise.all`, but after a failure nothing is still at work in a folder that is about to be removed. */
async function everyOne<T extends readonly Promise<unknown>[] | []>(
  works: T,
): Promise<{ -readonly [K in keyof T]: Awaited<T[K]> }> {
  await Promise.allSettled(works);
  return Promise.all(works);
}

/** Makes a worktree of the working folder of `parent`. Returns that folder's counterpart, and the files that were too large to take. */
export async function createWorktree(parent: AgentContext, layout: Layout): Promise<{ cwd: string; huge: string[] }> {
  const repository = await findRepository(parent);
  const options = { cwd: repository.top, host: parent.host, signal: parent.signal };
  const top = join(layout.home, basename(repository.top) || 'root');
  const [answer] = await everyOne([
    git(['rev-parse', 'HEAD^{commit}', 'HEAD^{tree}'], options).catch(ifRefused),
    permitCheckout(parent, repository.top),
    mkdir(layout.home, { recursive: true }),
    mkdir(layout.notes, { recursive: true }),
  ]);
  const head = answer?.split('\n') ?? [];

  // HEAD is checked out while the uncommitted work is gathered.
  const present = commitPresent(repository, layout, head, options);
  const checkOut = async (): Promise<{ gitDir: string; first: string }> => {
    const first = head[0] ?? (await present).commit;
    const gitDir = await register(repository, top, first, parent.host.dataDir, options);
    await writeStart(layout, { top, gitDir, dependencies: [], repositories: [] });
    const reset = [...WHOLE_INDEX, '-c', 'checkout.workers=0', 'reset', '--hard', '--quiet', '--no-recurse-submodules'];
    await git(reset, { ...options, cwd: top });
    return { gitDir, first };
  };
  const [{ gitDir, first }, { commit, nested, huge }, ignored, modules] = await everyOne([
    checkOut(),
    present,
    dependencyFolders(options),
    submodules(options),
  ]);
  if (commit !== first) await advance(gitDir, first, commit, { ...options, cwd: top });

  const bare = (paths: string[]): string[] => paths.map((path) => path.replace(/\/$/, ''));
  const [dependencies, repositories] = [bare(ignored), bare([...nested, ...modules])];
  const cwd = resolve(top, repository.prefix);
  await everyOne([
    copyIndex(join(gitDir, 'index'), layout.index),
    writeStart(layout, { top, gitDir, dependencies, repositories }),
    mkdir(cwd, { recursive: true }),
    ...[...dependencies, ...repositories].map((folder) => mirror(folder, repository.top, top)),
  ]);
  return { cwd, huge };
}
