import { stat } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import picomatch from 'picomatch';
import type { Rights } from '../../../core/policy';
import type { AgentContext } from '../../../core/tool';
import { clip } from '../../../protocol/text';
import { ifMissing } from '../../../system/errors';
import { resolvePath, shownPath } from '../../../system/files/paths';
import { missing, requireFile } from '../../../system/files/problems';
import { ripgrep } from '../../../system/files/ripgrep';
import { secretsBelow } from '../../../system/policy/paths';

const MOST_FILES = 500;
const MOST_MATCHES = 250;
const MOST_COLUMNS = 300;
const IGNORED = 'Git-ignored files are skipped unless path names them.';

/** As in .gitignore, a pattern without a slash matches at any depth. */
function matcher(pattern: string, anchored = pattern.includes('/')): (path: string) => boolean {
  const matches = picomatch(pattern, { dot: true });
  return (path) => matches(anchored ? path : basename(path));
}

/** ripgrep's own globs would override .gitignore, so its output is filtered here. */
const withinRoot = (path: string): string => path.replace(/^\.\//, '');

/** The fixed start of a pattern is where the search begins, and so what the gate is asked about. */
export function globRoot(
  rights: Rights,
  { pattern, path = '.' }: { pattern: string; path?: string },
): { root: string; rest: string } {
  if (!pattern.trim()) throw new Error('The pattern is empty. Use **/* to list every file.');
  const portable = process.platform === 'win32' ? pattern.replaceAll('\\', '/') : pattern;
  const whole = portable.endsWith('/') ? `${portable}**` : portable;
  const { base, glob, negated } = picomatch.scan(whole, { unescape: true });
  const start = resolvePath(rights, path);
  if (negated || !whole.includes('/')) return { root: start, rest: whole };
  const [folder, rest] = glob ? [base, glob] : [dirname(base), basename(base)];
  return { root: resolvePath({ ...rights, cwd: start }, folder), rest };
}

export async function glob(ctx: AgentContext, input: { pattern: string; path?: string }): Promise<string> {
  const { rights } = ctx;
  const { root, rest } = globRoot(rights, input);
  const stats = await stat(root).catch(ifMissing);
  if (!stats?.isDirectory()) throw new Error(`There is no folder ${shownPath(rights, root)}. Check the path and the pattern.`);
  const matches = matcher(rest, /[\\/]/.test(input.pattern));
  const found: string[] = [];
  await ripgrep(ctx, { cwd: root, args: ['--files', '.'], separator: '\0' }, (record) => {
    if (matches(withinRoot(record))) found.push(withinRoot(record));
    return true;
  });
  if (found.length === 0) return `No files match. ${IGNORED}`;
  // When there are too many, those near the top say most about a folder.
  const shown = found
    .sort()
    .map((path) => ({ path, depth: path.split('/').length }))
    .sort((a, b) => a.depth - b.depth)
    .slice(0, MOST_FILES)
    .map(({ path }) => shownPath(rights, join(root, path)));
  const more =
    found.length > MOST_FILES
      ? [`[${MOST_FILES} of ${found.length} files, the least deep. Narrow the pattern or the path.]`]
      : [];
  return [...shown.sort(), ...more].join('\n');
}

export async function grep(
  ctx: AgentContext,
  { pattern, path = '.', include }: { pattern: string; path?: string; include?: string },
): Promise<string> {
  const { rights } = ctx;
  const root = resolvePath(rights, path);
  const stats = await stat(root).catch(ifMissing);
  if (!stats) throw missing(shownPath(rights, root));
  const isFolder = stats.isDirectory();
  if (!isFolder) requireFile(stats, shownPath(rights, root));
  const cwd = isFolder ? root : dirname(root);
  const isSecret = isFolder ? await secretsBelow(root, ctx.host) : () => false;
  const included = include && isFolder ? matcher(include) : () => true;
  const wanted = (file: string): boolean =>
    // The gate has seen only the folder. What it would ask about leaves no trace, since even a count would tell what it holds.
    !isSecret(join(cwd, file)) && (included(file) || included(shownPath(rights, join(cwd, file))));
  const byName =
    isFolder && include && /^(\*\*\/)?[\w*.-]+$/.test(include) ? [`--type-add=it:${basename(include)}`, '--type=it'] : [];
  const format = [
    '--line-number',
    '--with-filename',
    '--no-heading',
    '--crlf',
    `--max-columns=${MOST_COLUMNS}`,
    '--max-columns-preview',
  ];
  const args = [...format, ...byName, `--regexp=${pattern}`, isFolder ? '.' : `./${basename(root)}`];

  const hits = new Map<string, string[] | undefined>();
  let count = 0;
  let binary = false;
  await ripgrep(ctx, { cwd, args, separator: '\n' }, (record) => {
    const cut = record.indexOf('\0');
    // Anything else is a remark on a binary file, or part of a name with a line break.
    if (!record.startsWith('./') || !/^\d+:/.test(record.slice(cut + 1))) {
      binary ||= !isFolder;
      return true;
    }
    const file = withinRoot(record.slice(0, cut));
    if (!hits.has(file)) hits.set(file, wanted(file) ? [] : undefined);
    const lines = hits.get(file);
    if (lines && ++count <= MOST_MATCHES) lines.push(clip(record.slice(cut + 1).trimEnd(), MOST_COLUMNS + 50));
    return count <= MOST_MATCHES;
  });
  if (count === 0)
    return binary ? 'It matches, but the file is binary.' : `No matches.${isFolder ? ` ${IGNORED} So are .env files.` : ''}`;
  const lines = [...hits.keys()]
    .sort()
    .flatMap((file) => hits.get(file)?.map((line) => `${shownPath(rights, resolve(cwd, file))}:${line}`) ?? []);
  if (count > MOST_MATCHES) lines.push(`[Stopped at ${MOST_MATCHES} matches. Narrow the pattern, path or include.]`);
  return lines.join('\n');
}
