import { copyFile, mkdir, readFile, realpath, stat, utimes, writeFile } from 'node:fs/promises';
import { basename, join, relative, resolve } from 'node:path';
import type { Host } from '../../core/host';
import { requireCwd } from '../../core/policy';
import type { AgentContext } from '../../core/tool';
import { ifMissing } from '../errors';
import { MOST_FILE_BYTES, statOf } from '../files/content';
import { exclusively } from '../files/exclusive';
import { git, GitError, type GitOptions } from '../git';
import { checkoutOf } from '../policy/planted';
import { permitCheckout } from '../policy/repository';
import { entries, type Layout, LIST_CHANGED, type Start } from './layout';
import { isDependencyFolder, mirror } from './links';
import { forgetVanished } from './remove';

interface Repository {
  top: string;
  gitDir: string;
  commonDir: string;
  /** From `top` to the working folder. */
  prefix: string;
}

const MOST_UNCOMMITTED = 50_000;
const IDENTITY = Object.fromEntries(
  ['AUTHOR', 'COMMITTER'].flatMap((who) => [
    [`GIT_${who}_NAME`, 'Shoal'],
    [`GIT_${who}_EMAIL`, 'shoal@localhost'],
  ]),
);
/** Copies of an index must stand alone. */
const WHOLE_INDEX = ['-c', 'core.splitIndex=false'];

/** For `catch`: git's "no" gives undefined. */
function ifRefused(error: unknown): undefined {
  if (error instanceof GitError) return undefined;
  throw error;
}

async function locate(cwd: string, host: Host): Promise<Repository> {
  const remedy = 'Leave "isolation" out, and give each subagent files of its own.';
  const real = await realpath(cwd);
  // Left to search from `cwd`, git would also take files that an agent laid out as a bare repository.
  const top = checkoutOf(real);
  const outside = new Error(`A worktree needs git, and ${cwd} is not in a git repository. ${remedy}`);
  if (top === undefined) throw outside;
  const options = { cwd: top, host };
  const answer = await git(['rev-parse', '--show-cdup', '--absolute-git-dir', '--git-common-dir'], options).catch(
    (error: unknown) => {
      throw error instanceof GitError && error.message.includes('not a git repository') ? outside : error;
    },
  );
  const [up, gitDir = '', commonDir = ''] = answer.split('\n');
  if (up) throw outside;
  const prefix = relative(top, real);
  if (prefix && (await git(['check-ignore', `./${prefix}`], options).catch(ifRefused)))
    throw new Error(`The git repository at ${top} ignores ${cwd}, so a worktree would be empty. ${remedy}`);
  return { top, gitDir, commonDir: resolve(top, commonDir), prefix };
}

/** Long enough for a child's start, which follows its check. */
const REMEMBER_MS = 200;
const locating = new Map<string, Promise<Repository>>();

/** Children that start together share one answer, and so keep the order of their calls. */
export function findRepository({ rights, host }: AgentContext): Promise<Repository> {
  const cwd = requireCwd(rights);
  const known = locating.get(cwd);
  if (known) return known;
  const answer = locate(cwd, host);
  const forget = (): boolean => locating.delete(cwd);
  locating.set(cwd, answer);
  answer.then(() => setTimeout(forget, REMEMBER_MS).unref(), forget);
  return answer;
}

/** git trusts an entry's size and time only when they are older than the index, so a copy must not look newer. */
async function copyIndex(from: string, to: string): Promise<void> {
  const stats = await stat(from).catch(ifMissing);
  if (!stats) return;
  await copyFile(from, to);
  await utimes(to, stats.atime, Math.floor(stats.mtimeMs / 1000));
}

/** A commit of what the folder holds now. It is made in an index of its own, and no branch points to it. */
async function commitPresent(
  { top, gitDir }: Repository,
  { notes }: Layout,
  base: GitOptions,
): Promise<{ commit: string; nested: string[]; huge: string[] }> {
  const index = join(notes, 'present');
  await copyIndex(join(gitDir, 'index'), index);
  const options = { ...base, env: { ...IDENTITY, GIT_INDEX_FILE: index } };
  const [changed, head] = await Promise.all([
    git(LIST_CHANGED, options).then(entries),
    git(['rev-parse', 'HEAD^{commit}', 'HEAD^{tree}'], options).catch(ifRefused),
  ]);
  if (changed.length > MOST_UNCOMMITTED)
    throw new Error(`${top} has over ${MOST_UNCOMMITTED} uncommitted files, too many for a worktree. Commit or ignore them.`);
  const nested = changed.filter((path) => path.endsWith('/'));
  const huge: string[] = [];
  for (const path of changed) if (((await statOf(join(top, path)))?.size ?? 0) > MOST_FILE_BYTES) huge.push(path);
  const input = changed.filter((path) => !path.endsWith('/') && !huge.includes(path)).join('\0');
  if (input)
    await git([...WHOLE_INDEX, 'update-index', '--add', '--remove', '--replace', '-z', '--stdin'], {
      ...options,
      input: `${input}\0`,
    });
  const tree = await git([...WHOLE_INDEX, 'write-tree'], options);
  const [parent, parentTree] = head?.split('\n') ?? [];
  if (parent && tree === parentTree) return { commit: parent, nested, huge };
  const args = ['commit-tree', '--no-gpg-sign', '-m', 'Uncommitted work', ...(parent ? ['-p', parent] : []), tree];
  return { commit: await git(args, options), nested, huge };
}

async function dependencyFolders(options: GitOptions): Promise<string[]> {
  const args = ['ls-files', '-z', '--others', '--ignored', '--directory', '--exclude-standard', '--exclude=node_modules'];
  return entries(await git(args, options)).filter(isDependencyFolder);
}

async function submodules(options: GitOptions): Promise<string[]> {
  if (!(await statOf(join(options.cwd, '.gitmodules')))) return [];
  const staged = entries(await git(['ls-files', '-z', '--stage'], options));
  return staged.filter((line) => line.startsWith('160000 ')).map((line) => line.slice(line.indexOf('\t') + 1));
}

/** Makes a worktree of the working folder of `parent`. Returns that folder's counterpart, and the files that were too large to take. */
export async function createWorktree(parent: AgentContext, layout: Layout): Promise<{ cwd: string; huge: string[] }> {
  const repository = await findRepository(parent);
  await permitCheckout(parent, repository.top);
  const options = { cwd: repository.top, host: parent.host, signal: parent.signal };
  await Promise.all([layout.home, layout.notes].map((folder) => mkdir(folder, { recursive: true })));
  const top = join(layout.home, basename(repository.top) || 'root');
  const [{ commit, nested, huge }, ignored, modules] = await Promise.all([
    commitPresent(repository, layout, options),
    dependencyFolders(options),
    submodules(options),
  ]);
  // Two of these at once can trip over each other's half-written entries. The slow part, the checkout, needs no turn.
  await exclusively([repository.commonDir], async () => {
    await forgetVanished(repository.commonDir, parent.host.dataDir);
    await git(['worktree', 'add', '--quiet', '--detach', '--no-checkout', top, commit], options);
  });
  const gitDir = resolve(top, (await readFile(join(top, '.git'), 'utf8')).replace(/^gitdir: /, '').trim());
  const bare = (paths: string[]): string[] => paths.map((path) => path.replace(/\/$/, ''));
  const start: Start = { top, gitDir, dependencies: bare(ignored), repositories: bare([...nested, ...modules]) };
  await writeFile(layout.start, JSON.stringify(start));

  const checkout = [...WHOLE_INDEX, '-c', 'checkout.workers=0', 'reset', '--hard', '--quiet', '--no-recurse-submodules'];
  await git(checkout, { ...options, cwd: top });
  await copyIndex(join(gitDir, 'index'), layout.index);

  await Promise.all([...start.dependencies, ...start.repositories].map((folder) => mirror(folder, repository.top, top)));
  const cwd = resolve(top, repository.prefix);
  await mkdir(cwd, { recursive: true });
  return { cwd, huge };
}
