// A field's list of names, which is often a string, and sometimes a sentence.
import { Unreadable } from './files';
import type { Field } from './header';

const MOST_NAME_CHARS = 1000;
const COMMENT = /(^|\s)#(\s.*)?$/gm;
const BULLET = /^[ \t]*[-*+•][ \t]+(?=\S)/gm;
/** A name with any brackets after it, or a separator. */
const TOKEN = /[^\s,;，、|()[\]"'`“”‘’]+(?:[ \t]*\([^)]*\))?|[,;，、|\n()]/g;

export function refuseLong(name: string, { key, line }: Field): void {
  if (name.length > MOST_NAME_CHARS) throw new Unreadable(`A name in "${key}" is over ${MOST_NAME_CHARS} characters.`, line);
}

/** The words of each entry of a list, or of a string such as `Read, Bash(git diff:*, git log:*) Grep`. */
export function wordsIn(field: Field): string[][] {
  const { key, value, line } = field;
  const items = Array.isArray(value) ? (value as unknown[]) : [value ?? ''];
  if (items.some((item) => typeof item !== 'string')) throw new Unreadable(`"${key}" must be a list of names.`, line);
  const text = items
    .join('\n')
    .replace(COMMENT, '')
    .replace(BULLET, '')
    .replace(/\ball tools\b/gi, '*');
  const entries: string[][] = [[]];
  for (const [token] of text.matchAll(TOKEN)) {
    refuseLong(token, field);
    if (/^[()]$|\(.*\(/s.test(token)) throw new Unreadable(`The brackets in "${key}" must pair up, and follow a name.`, line);
    if (/^[,;，、|\n]$/.test(token)) entries.push([]);
    else if (token !== '-') entries.at(-1)?.push(token.replace(/\s+\(/, '('));
  }
  return entries;
}

export const namesIn = (field: Field): string[] => wordsIn(field).flat();
