import { delimiter } from 'node:path';
import type { Host } from '../../core/host';
import { findSystemProgram, runProgram, scrubbedEnv, systemFolders } from '../processes';

export interface GitOptions {
  cwd: string;
  host: Pick<Host, 'env' | 'roots'>;
  /** Added to the user's environment. */
  env?: Record<string, string>;
  input?: string;
  signal?: AbortSignal;
}

export class GitError extends Error {}

/** This git runs outside the sandbox, so it starts no hook or monitor, and it takes no lock merely to refresh the index. */
const QUIET = ['--no-optional-locks', '-c', 'core.fsmonitor=false', '-c', 'core.hooksPath=/dev/null'];
/** Nothing is fetched: a partial clone would do that for any missing object, by a program that its settings name. */
const OFFLINE = { GIT_ALLOW_PROTOCOL: 'none', GIT_TERMINAL_PROMPT: '0' };
/** Set when Shoal is itself started by a git hook or alias. */
const OTHER_REPOSITORY = ['GIT_DIR', 'GIT_WORK_TREE', 'GIT_INDEX_FILE', 'GIT_COMMON_DIR', 'GIT_OBJECT_DIRECTORY', 'GIT_PREFIX'];

/** Its output, without the last line break. Throws a GitError, with git's own words, unless it exits with 0. */
export async function git(args: string[], { cwd, host, env, input, signal }: GitOptions): Promise<string> {
  const command = await findSystemProgram('git', host);
  if (!command) throw new Error('git was not found on PATH. Install it.');
  signal?.throwIfAborted();
  // git looks up filters such as git-lfs there.
  const PATH = systemFolders(host).join(delimiter);
  const { code, output, errors } = await runProgram(command, [...QUIET, ...args], {
    cwd,
    env: { ...scrubbedEnv(host.env, OTHER_REPOSITORY), PATH, LC_ALL: 'C', ...OFFLINE, ...env },
    tidy: true,
    input,
    signal,
  });
  signal?.throwIfAborted();
  if (code !== 0) throw new GitError(`git failed: ${errors.trim().slice(-1000) || `exit code ${code}`}`);
  return output.replace(/\n$/, '');
}
