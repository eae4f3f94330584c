// Git commands that throw away uncommitted work, which in a shared folder may be another agent's.
import { existsSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { requireCwd, rightsOf } from '../../core/policy';
import type { AgentContext } from '../../core/tool';
import type { AgentState } from '../../protocol/state';
import { isInside } from '../files/paths';
import { inspect } from '../shell';
import { realFolder } from './paths';
import { checkoutOf } from './planted';

type Word = string | undefined;

interface Discard {
  subcommand: string;
  /** What follows it, without options. */
  operands: Word[];
}

const MAY_DISCARD = /\b(stash|reset|checkout|restore|clean|switch)\b/;
const TAKES_VALUE = /^(-[Cc]|--(git-dir|work-tree|namespace))$/;
const LEAVES_FOLDER = /\b(cd|pushd|submodule)\b|\s(-C|--git-dir|--work-tree|--recurse-submodules)\b/;
const RUNS_SCRIPT = /(^|\/)(eval|(ba|da|z)?sh)$/;

function isDestructive(subcommand: string, args: Word[]): boolean {
  const has = (pattern: RegExp): boolean => args.some((arg) => pattern.test(arg ?? ''));
  const forced = has(/^(-[a-z]*f[a-z]*|--force|--discard-changes)$/);
  const verdicts: Record<string, boolean> = {
    stash: !/^(list|show|create)$/.test(args[0] ?? ''),
    reset: has(/^--(hard|merge)$/),
    checkout: forced || !has(/^(-[bB]|--orphan)$/),
    switch: forced,
    restore: !has(/^(-S|--staged)$/) || has(/^(-W|--worktree)$/),
    clean: !has(/^(-[a-zA-Z]*n[a-zA-Z]*|--dry-run)$/),
  };
  return verdicts[subcommand] === true;
}

/** It finds what a model writes in good faith, also behind `sudo`, `xargs` or `sh -c`, and nothing that is disguised. */
export async function findDiscards(script: string): Promise<Discard[]> {
  if (!script.includes('git') || !MAY_DISCARD.test(script)) return [];
  const { simpleCommands } = await import('./parse');
  const found: Discard[] = [];
  for (const words of await simpleCommands(script)) {
    const shell = words.findIndex((word) => RUNS_SCRIPT.test(word ?? ''));
    if (shell >= 0) for (const word of words.slice(shell + 1)) found.push(...(await findDiscards(word ?? '')));
    let at = words.findIndex((word) => /(^|\/)git(\.exe)?$/.test(word ?? '')) + 1;
    if (at === 0 || /^(echo|printf)$/.test(words[0] ?? '')) continue;
    while (words[at]?.startsWith('-')) at += TAKES_VALUE.test(words[at] ?? '') ? 2 : 1;
    const [subcommand = '', ...args] = words.slice(at);
    if (isDestructive(subcommand, args)) found.push({ subcommand, operands: args.filter((arg) => !arg?.startsWith('-')) });
  }
  return found;
}

/** The only paths that the command can reach, when it plainly names them. */
async function namedPaths(command: string, { subcommand, operands }: Discard, cwd: string): Promise<string[] | undefined> {
  const words = await (await import('./parse')).literalWords(command);
  if (words?.[1] !== subcommand || !/^(checkout|restore)$/.test(subcommand) || words.some((word) => /^-(?!-$)/.test(word)))
    return undefined;
  const paths = operands.map((operand) => resolve(cwd, operand ?? '.'));
  return paths.length > 0 && paths.every((path) => existsSync(path)) ? paths : undefined;
}

/** Undefined when git cannot be asked. */
async function uncommitted(ctx: AgentContext, cwd: string): Promise<string[] | undefined> {
  const listing = await inspect(ctx, 'git rev-parse --show-cdup && git status --porcelain -z --no-renames --untracked-files=all');
  if (listing === undefined) return undefined;
  const top = listing.slice(0, listing.indexOf('\n'));
  const entries = listing.slice(top.length + 1).split('\0');
  return entries.filter(Boolean).map((entry) => join(cwd, top, entry.slice('XY '.length)));
}

function changedBy({ changes }: AgentState): string[] {
  return changes.filter(({ undone }) => !undone).map(({ path }) => path);
}

/** Why the user must be asked before this command, if so. */
export async function discardWarning(ctx: AgentContext, command: string): Promise<string | undefined> {
  const { conversation, agent, rights } = ctx;
  if (!MAY_DISCARD.test(command)) return undefined;
  const cwd = requireCwd(rights);
  const real = await realFolder(cwd);
  const here = (path: string): string => (isInside(real, path) ? join(cwd, path.slice(real.length)) : path);
  const others = [...conversation.state.agents.values()].filter((other) => {
    const theirs = rightsOf(conversation, other);
    const couldWrite = theirs.preset !== 'read-only' && (other.unattributed || other.unconfined);
    return other !== agent && (other.changes.length > 0 || (couldWrite && theirs.cwd === cwd));
  });
  if (others.length === 0 && !rights.isolated) return undefined;

  const discards = await findDiscards(command);
  if (!discards[0]) return undefined;
  if (rights.isolated && discards.some(({ subcommand }) => subcommand === 'stash')) {
    return 'A worktree shares its stash with the user and with every other worktree.';
  }
  const reach = await namedPaths(command, discards[0], cwd);
  const dirty = await uncommitted(ctx, cwd);
  const attributed = new Set([...conversation.state.agents.values()].flatMap(changedBy).map(here));
  // git lists a nested repository as one entry, and says nothing of the other repositories that a command may go to.
  const unlisted = [...attributed].filter(
    (path) => !dirty || (LEAVES_FOLDER.test(command) && checkoutOf(dirname(path)) !== checkoutOf(cwd)),
  );
  const atRisk = new Set([...(dirty ?? []), ...unlisted].filter((path) => reach?.some((each) => isInside(each, path)) ?? true));
  // Nothing records which files a command changed, so those that no tool changed may be anyone's.
  const unexplained = !dirty || [...atRisk].some((path) => !attributed.has(path));
  const owners = others.filter(
    (other) =>
      changedBy(other).some((path) => atRisk.has(here(path))) || (unexplained && (other.unattributed || other.unconfined)),
  );
  if (owners.length === 0) return undefined;
  const names = owners.slice(0, 5).map(({ label }) => label);
  return `It may discard uncommitted work of ${names.join(', ')}${owners.length > names.length ? ' and others' : ''}.`;
}
