import { basename, dirname } from 'node:path';
import picomatch from 'picomatch';
import type { Rights } from '../../core/policy';
import { resolvePath } from './paths';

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
