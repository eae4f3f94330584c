// Whether a loop is getting anywhere, judged by the workspace and the check, never by what the rounds say.
import { createHash } from 'node:crypto';
import { lstatSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import type { ToolContext } from '../../../core/tool';
import type { Round } from '../../../protocol/run-events';
import { ripgrep } from '../../../system/files/ripgrep';
import { gitFolders } from '../../../system/git/folders';
import { realFolder } from '../../../system/policy/paths';
import { checkoutOf } from '../../../system/policy/planted';

export const MOST_IDLE_ROUNDS = 3;
const MOST_HASHED_BYTES = 1024 * 1024;
const SLICE_MS = 8;
/** File times are coarser than the clock, so a file written just after a moment can seem older than it. */
const FILE_CLOCK_LAG_MS = 2000;
/** What differs between two runs of one failing test: durations, times of day, addresses, process ids and temporary paths. */
const NOISE =
  /\d[\d.,]*\s?(?:[nµum]?s|secs?|seconds?|min)\b|(?:duration|elapsed|time|seed|pid|node)\w*\W{1,4}\d[\d.]*|\d+:\d\d:\d\d[\d.]*|0x[\da-f]+|\S*[\\/](?:tmp|temp|outputs)[\\/]\S+/gi;

/** Parallel tests report in any order. */
function resultOf({ check }: Round): string | undefined {
  return check?.output
    .split('\n')
    .map((line) => line.slice(0, 500).replace(NOISE, '').replace(/\s+/g, ' '))
    .sort()
    .join('\n');
}

/** Whether the latest rounds, since the user last said to go on, have changed nothing. */
export function isStalled(rounds: readonly Round[]): boolean {
  const isIdle = (round: Round): boolean =>
    !round.changed && !round.extended && resultOf(round) === resultOf(rounds[round.round - 2] ?? round);
  return rounds.length >= MOST_IDLE_ROUNDS && rounds.slice(-MOST_IDLE_ROUNDS).every(isIdle);
}

/** A file written since the loop began counts by its content, so writing the same text again is no change. */
function stampOf(path: string, since: number): string {
  try {
    const stats = lstatSync(path);
    if (stats.mtimeMs < since || !stats.isFile() || stats.size > MOST_HASHED_BYTES)
      return `${path}\0${stats.size}:${stats.mtimeMs}\0`;
    return `${path}\0${stats.mode}:${createHash('sha256').update(readFileSync(path)).digest('base64')}\0`;
  } catch {
    return '';
  }
}

/** The file that grows with each commit, also where `root` is a subfolder or a linked worktree. */
async function reflogOf(root: string): Promise<string> {
  const dotGit = join(checkoutOf(await realFolder(root)) ?? root, '.git');
  const [own = dotGit] = await gitFolders(dotGit);
  return join(own, 'logs/HEAD');
}

/** Covers the files that are not ignored, those in `written`, and git's latest commit. */
export async function digestWorkspace(ctx: ToolContext, written: Iterable<string>): Promise<string> {
  const { roots, cwd = '' } = ctx.rights;
  const since = ctx.conversation.log.read(ctx.call).at - FILE_CLOCK_LAG_MS;
  const paths = new Set([...written].map((file) => resolve(cwd, file)));
  for (const root of roots) {
    const add = (file: string): boolean => Boolean(paths.add(resolve(root, file)));
    add(await reflogOf(root));
    await ripgrep(ctx, { cwd: root, args: ['--files', '--glob=!node_modules', '.'], separator: '\0' }, add);
  }
  // Short synchronous slices: a trip to the thread pool for each file takes many times as long.
  const digest = createHash('sha256');
  let sliceEnd = 0;
  for (const path of [...paths].sort()) {
    if (performance.now() > sliceEnd) {
      await setImmediate();
      ctx.signal.throwIfAborted();
      sliceEnd = performance.now() + SLICE_MS;
    }
    digest.update(stampOf(path, since));
  }
  return digest.digest('base64url');
}
