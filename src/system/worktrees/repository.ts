import { realpath } from 'node:fs/promises';
import { relative, resolve } from 'node:path';
import type { Host } from '../../core/host';
import { requireCwd } from '../../core/policy';
import type { AgentContext } from '../../core/tool';
import { git, GitError } from '../git';
import { checkoutOf } from '../policy/planted';

export interface Repository {
  top: string;
  gitDir: string;
  commonDir: string;
  /** From `top` to the working folder. */
  prefix: string;
}

/** For `catch`: git's "no" gives undefined. */
export function ifRefused(error: unknown): undefined {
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
