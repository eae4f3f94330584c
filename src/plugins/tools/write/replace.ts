import type { TextEdit } from '../../../core/editor';
import { clip } from '../../../protocol/text';
import { applyEdits, countLines, sharedEnds } from '../../../system/changes/diff';
import { lineEndingOf, withLineEnding } from '../../../system/files/line-endings';

export interface Replacement {
  old_string: string;
  new_string: string;
  replace_all?: boolean;
}

const LISTED_MATCHES = 10;
const SHOWN_LINES = 20;
const MOST_MATCHES = 1_000_000;

const lineAt = (text: string, at: number): number => countLines(text, 0, at + 1);

function positions(text: string, wanted: string, stride: number, most: number): number[] {
  const found: number[] = [];
  for (let at = text.indexOf(wanted); at >= 0 && found.length <= most; at = text.indexOf(wanted, at + stride)) found.push(at);
  return found;
}

function whyNoMatch(text: string, old: string, now: string): string {
  const lines = old.split('\n').filter((line) => line.trim());
  if (lines.length > 0 && lines.every((line) => /^\s*\d+\t/.test(line))) return 'Leave out the line numbers that read adds.';
  if (old.includes('\n') && text.includes('\r') && !text.includes('\n')) return 'Its lines end in a lone CR: write \\r for each.';
  // The longest line that is there says best which place was meant.
  const anchor = lines
    .slice(0, SHOWN_LINES)
    .toSorted((a, b) => b.trim().length - a.trim().length)
    .find((line) => line.trim().length > 3 && text.includes(line.trim()));
  if (anchor === undefined) {
    const applied = now.trim().length > 3 && text.includes(now) ? 'new_string is there already. ' : '';
    return `${applied}Read the file, and copy the text exactly.`;
  }
  const first = Math.max(1, lineAt(text, text.indexOf(anchor.trim())) - old.split('\n').indexOf(anchor));
  const near = text.split('\n', first - 1 + Math.min(SHOWN_LINES, countLines(old))).slice(first - 1);
  return `Copy it exactly, white space included. The nearest text is:\n${near.map((line, k) => `${first + k}\t${clip(line, 500)}`).join('\n')}`;
}

/** Maps rising positions in the text with LF endings to positions in the text as it is. */
function originalPositions(text: string): (position: number) => number {
  let passed = 0;
  let next = text.indexOf('\r\n');
  return (position) => {
    for (; next >= 0 && next - passed < position; next = text.indexOf('\r\n', next + 2)) passed++;
    return position + passed;
  };
}

/** Line endings play no part in matching. Only what differs between the two strings is touched, and new lines end as their neighbour does. */
export function replace(
  text: string,
  { old_string, new_string, replace_all }: Replacement,
  shown: string,
): { text: string; count: number } {
  const [plain, old, now] = [withLineEnding(text, '\n'), withLineEnding(old_string, '\n'), withLineEnding(new_string, '\n')];
  if (!old) throw new Error('old_string is empty. Quote the text to replace, or create a file with write.');
  if (old === now) throw new Error('old_string and new_string are the same, so there is nothing to change.');
  if (!old.isWellFormed()) throw new Error('old_string holds half of a character. Quote whole characters.');
  const found = replace_all ? positions(plain, old, old.length, MOST_MATCHES) : positions(plain, old, 1, LISTED_MATCHES);
  if (found.length === 0) throw new Error(`old_string is not in ${shown}. ${whyNoMatch(plain, old, now)}`);
  if (found.length > MOST_MATCHES) throw new Error(`old_string is in ${shown} over a million times. Use a command.`);
  if (found.length > 1 && !replace_all) {
    const lines = [...new Set(found.slice(0, LISTED_MATCHES).map((at) => lineAt(plain, at)))].join(', ');
    const times = found.length > LISTED_MATCHES ? `over ${LISTED_MATCHES}` : found.length;
    throw new Error(
      `old_string is in ${shown} ${times} times (lines ${lines}). Quote more of the text around it, or set replace_all.`,
    );
  }

  const { head, tail } = sharedEnds(old, now);
  const inserted = now.slice(head, now.length - tail);
  const original = originalPositions(text);
  let newline = 0;
  let ending = lineEndingOf(text);
  const edits = found.map((at): TextEdit => {
    const start = original(at + head);
    if (newline >= 0 && newline <= start) newline = text.indexOf('\n', start);
    if (newline >= 0) ending = text[newline - 1] === '\r' ? '\r\n' : '\n';
    return { start, end: original(at + old.length - tail), text: ending === '\n' ? inserted : withLineEnding(inserted, ending) };
  });
  return { text: applyEdits(text, edits), count: found.length };
}

/** The same in UTF-8 that has invalid bytes, which decoding would lose. */
export function replaceBytes(bytes: Buffer, { old_string, new_string, replace_all }: Replacement, shown: string): Buffer {
  if (old_string.includes('\uFFFD'))
    throw new Error(
      `\uFFFD in ${shown} stands for bytes that are not valid UTF-8. Quote only the text beside it, or use a command.`,
    );
  const raw = (text: string): string => Buffer.from(text).toString('latin1');
  const replacement = { old_string: raw(old_string), new_string: raw(new_string), replace_all };
  return Buffer.from(replace(bytes.toString('latin1'), replacement, shown).text, 'latin1');
}
