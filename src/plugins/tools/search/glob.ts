import { closeSync } from 'node:fs';
import { stat } from 'node:fs/promises';
import { join } from 'node:path';
import type { AgentContext } from '../../../core/tool';
import { ifMissing } from '../../../system/errors';
import { globRoot } from '../../../system/files/glob-root';
import { shownPath } from '../../../system/files/paths';
import { CAN_PIN, pinned } from '../../../system/files/pinned';
import { ripgrep } from '../../../system/files/ripgrep';
import { judgedLocation } from '../../../system/policy/paths';
import { IGNORED, LEFT_OUT, matcher, pinFound, withinRoot } from './found';

const MOST_FILES = 500;

function isThere(real: string): boolean {
  const descriptor = pinFound(real);
  if (descriptor !== undefined) closeSync(descriptor);
  return descriptor !== undefined;
}

export async function glob(ctx: AgentContext, input: { pattern: string; path?: string }): Promise<string> {
  const { rights } = ctx;
  const { root, rest } = globRoot(rights, input);
  const real = await judgedLocation(ctx, root);
  const stats = await pinned(real, (alias) => stat(alias)).catch(ifMissing);
  if (!stats?.isDirectory()) throw new Error(`There is no folder ${shownPath(rights, root)}. Check the path and the pattern.`);
  const matches = matcher(rest, /[\\/]/.test(input.pattern));
  const found: string[] = [];
  await ripgrep(ctx, { cwd: real, args: ['--files', '.'], separator: '\0' }, (record) => {
    if (matches(withinRoot(record))) found.push(withinRoot(record));
    return true;
  });
  if (found.length === 0) return `No files match. ${IGNORED}`;
  // When there are too many, those near the top say most about a folder.
  const chosen = found
    .sort()
    .map((path) => ({ path, depth: path.split('/').length }))
    .sort((a, b) => a.depth - b.depth)
    .slice(0, MOST_FILES);
  const lines = chosen
    .filter(({ path }) => !CAN_PIN || isThere(join(real, path)))
    .map(({ path }) => shownPath(rights, join(root, path)))
    .sort();
  if (lines.length < chosen.length) lines.push(LEFT_OUT);
  if (found.length > MOST_FILES)
    lines.push(`[${MOST_FILES} of ${found.length} files, the least deep. Narrow the pattern or the path.]`);
  return lines.join('\n');
}
