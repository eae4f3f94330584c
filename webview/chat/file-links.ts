export interface FileLink {
  path: string;
  line?: number;
}

/**
 * `src/a.ts:12`, with an optional column or last line. It starts only where a word does, which keeps the search linear.
 * Chinese puts no space before a path, so its letters count as part of one only in a path that has no Latin start.
 */
export const PATH_WITH_LINE =
  /(?:(?<![\w./\\@:-])(?:[A-Za-z]:[\\/])?[\w./\\@-]|(?<![\p{L}\p{N}_./\\@:-])\p{L}+(?<!\w)(?=[./\\]))[\p{L}\p{N}_./\\@-]{0,260}\.[A-Za-z]\w{0,9}:\d+(?:[:-]\d+)?/gu;

const HOST_NAME = /^[^/\\]+\.(com|org|net|io|dev|cn|local)$/;

export function parseFileLink(text: string): FileLink | undefined {
  const [, path, line] = /^(.+?)(?:(?::|#L)(\d+)(?:[:-]L?\d+)?)?$/.exec(text) ?? [];
  if (!path || /^[a-z][a-z+.-]+:/i.test(path) || path.startsWith('#') || HOST_NAME.test(path)) return undefined;
  return { path, line: Number(line) || undefined };
}

/** Code such as `user.name` looks like a file too, so without a line a path needs a folder. */
export function fileInCode(code: string): FileLink | undefined {
  const link = code.length < 300 ? parseFileLink(code) : undefined;
  const named = link && /^[\p{L}\p{N}_./\\@:()[\]+-]+\.[A-Za-z]\w{0,9}$/u.test(link.path);
  return named && (link.line !== undefined || /[\\/]/.test(link.path)) ? link : undefined;
}
