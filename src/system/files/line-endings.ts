export type LineEnding = '\n' | '\r\n';

/** The one that most of the lines have. */
export function lineEndingOf(text: string): LineEnding {
  if (!text.includes('\r\n')) return '\n';
  let balance = 0;
  for (let at = 0; (at = text.indexOf('\n', at) + 1);) balance += text[at - 2] === '\r' ? 1 : -1;
  return balance > 0 ? '\r\n' : '\n';
}

export function withLineEnding(text: string, ending: LineEnding): string {
  return ending === '\n' ? text.replaceAll('\r\n', '\n') : text.replace(/\r?\n/g, ending);
}
