import { basename, dirname } from 'node:path';

/** "Code Reviewer" becomes `code-reviewer`: one word that a model can repeat exactly. */
export function plainName(name: string): string {
  const words = name
    .slice(0, 64)
    .normalize()
    .toLowerCase()
    .match(/[\p{L}\p{M}\p{N}_]+/gu);
  return words?.join('-') ?? '';
}

export const roleNameOf = (path: string): string => plainName(basename(path).replace(/(\.agent)?\.\w+$/i, ''));
export const skillNameOf = (path: string): string => plainName(basename(dirname(path)));
