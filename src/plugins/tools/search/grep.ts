import { closeSync } from 'node:fs';
import { stat } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import type { AgentContext } from '../../../core/tool';
import { clip } from '../../../protocol/text';
import { ifMissing } from '../../../system/errors';
import { resolvePath, shownPath } from '../../../system/files/paths';
import { CAN_PIN, DESCRIPTORS, pinned } from '../../../system/files/pinned';
import { missing, requireFile } from '../../../system/files/problems';
import { ripgrep } from '../../../system/files/ripgrep';
import { judgedLocation, secretsBelow } from '../../../system/policy/paths';
import { IGNORED, LEFT_OUT, matcher, pinFound, withinRoot } from './found';

const MOST_MATCHES = 250;
const MOST_COLUMNS = 300;
const LINES = ['--line-number', '--no-heading', `--max-columns=${MOST_COLUMNS}`, '--max-columns-preview'];

interface Search {
  cwd: string;
  /** What to look for. */
  query: string[];
  /** Where, as ripgrep's arguments. */
  scope: string[];
  descriptors?: number[];
  /** From the path that ripgrep prints to one relative to `cwd`. Undefined for a file that must not show. */
  fileOf(printed: string): string | undefined;
}

interface Matches {
  /** The file of the first match past the limit is here too, without that line. */
  byFile: Map<string, string[]>;
  count: number;
  /** ripgrep printed a remark, as it does on a binary file. */
  remarked?: boolean;
  leftOut?: boolean;
}

async function matchingLines(ctx: AgentContext, search: Search): Promise<Matches> {
  const { cwd, query, scope, descriptors } = search;
  const matches: Matches = { byFile: new Map(), count: 0 };
  await ripgrep(ctx, { cwd, args: [...LINES, ...query, ...scope], separator: '\n', descriptors }, (record) => {
    const [, printed, line] = /^([^\0]*)\0(\d+:.*)/s.exec(record) ?? [];
    matches.remarked ||= !line;
    const file = printed && search.fileOf(printed);
    if (!file || !line) return true;
    const lines = matches.byFile.get(file) ?? [];
    matches.byFile.set(file, lines);
    if (++matches.count > MOST_MATCHES) return false;
    lines.push(clip(line.trimEnd(), MOST_COLUMNS + 50));
    return true;
  });
  return matches;
}

/** Searches open files, so that no line comes from where a swapped symlink leads. */
async function pinnedLines(ctx: AgentContext, { cwd, query }: Search, files: string[]): Promise<Matches> {
  const open = files.flatMap((file) => {
    const descriptor = pinFound(join(cwd, file));
    return descriptor === undefined ? [] : [{ file, descriptor }];
  });
  const leftOut = open.length < files.length;
  if (open.length === 0) return { byFile: new Map(), count: 0, leftOut };
  const names = new Map(open.map(({ file }, k) => [`${DESCRIPTORS}/${3 + k}`, file]));
  const descriptors = open.map(({ descriptor }) => descriptor);
  try {
    const search = { cwd, query, scope: [...names.keys()], descriptors, fileOf: (printed: string) => names.get(printed) };
    return { ...(await matchingLines(ctx, search)), leftOut };
  } finally {
    for (const descriptor of descriptors) closeSync(descriptor);
  }
}

async function inFolder(ctx: AgentContext, root: string, cwd: string, query: string[], include?: string): Promise<Matches> {
  const isSecret = await secretsBelow(cwd, ctx.host);
  const included = include ? matcher(include) : () => true;
  const byName = include && /^(\*\*\/)?[\w*.-]+$/.test(include) ? [`--type-add=it:${basename(include)}`, '--type=it'] : [];
  const fileOf = (printed: string): string | undefined => {
    const file = withinRoot(printed);
    // The gate has seen only the folder. What it would ask about leaves no trace, since even a count would tell what it holds.
    // A path without "./" is the end of a name with a line break.
    if (file === printed || isSecret(join(cwd, file))) return undefined;
    return included(file) || included(shownPath(ctx.rights, join(root, file))) ? file : undefined;
  };
  const search = { cwd, query, scope: [...byName, '.'], fileOf };
  // Not --count, which drops a whole file for a NUL byte far into it.
  const found = await matchingLines(ctx, search);
  return CAN_PIN ? pinnedLines(ctx, search, [...found.byFile.keys()]) : found;
}

function inFile(ctx: AgentContext, real: string, query: string[]): Promise<Matches> {
  const file = basename(real);
  const search = { cwd: dirname(real), query, scope: [`./${file}`], fileOf: () => file };
  return CAN_PIN ? pinnedLines(ctx, search, [file]) : matchingLines(ctx, search);
}

export async function grep(
  ctx: AgentContext,
  { pattern, path = '.', include }: { pattern: string; path?: string; include?: string },
): Promise<string> {
  const { rights } = ctx;
  const root = resolvePath(rights, path);
  const real = await judgedLocation(ctx, root);
  const stats = await pinned(real, (alias) => stat(alias)).catch(ifMissing);
  if (!stats) throw missing(shownPath(rights, root));
  const isFolder = stats.isDirectory();
  if (!isFolder) requireFile(stats, shownPath(rights, root));
  const query = ['--with-filename', '--crlf', `--regexp=${pattern}`];
  const { byFile, count, remarked, leftOut } = await (isFolder
    ? inFolder(ctx, root, real, query, include)
    : inFile(ctx, real, query));

  const lines = [...byFile.keys()].sort().flatMap((file) => {
    const shown = shownPath(rights, isFolder ? join(root, file) : root);
    return (byFile.get(file) ?? []).map((line) => `${shown}:${line}`);
  });
  if (leftOut) lines.push(LEFT_OUT);
  if (count > MOST_MATCHES) lines.push(`[Stopped at ${MOST_MATCHES} matches. Narrow the pattern, path or include.]`);
  if (lines.length > 0) return lines.join('\n');
  if (isFolder) return `No matches. ${IGNORED} So are .env files.`;
  return remarked ? 'It matches, but the file is binary.' : 'No matches.';
}
