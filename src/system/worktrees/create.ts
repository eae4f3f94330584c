import { mkdir, readFile, utimes } from 'node:fs/promises';
import { basename, join, resolve } from 'node:path';
import type { AgentContext } from '../../core/tool';
import { statOf } from '../files/content';
import { exclusively } from '../files/exclusive';
import { git, type GitOptions } from '../git';
import { permitCheckout } from '../policy/repository';
import { entries, type Layout, LIST_IGNORED, writeStart } from './layout';
import { isDependencyFolder, mirror } from './links';
import { commitPresent, copyIndex, WHOLE_INDEX } from './present';
import { forgetVanished } from './remove';
import { findRepository, ifRefused, type Repository } from './repository';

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
