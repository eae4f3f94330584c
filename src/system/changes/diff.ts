import { diffArrays } from 'diff';
import type { TextEdit } from '../../core/editor';

/** Past this many moved or repeated lines, the whole changed stretch counts as one edit. */
const MOST_EDIT_LENGTH = 1000;
const MOST_UNCUT_CHARS = 100_000;
const ANCHOR_CHARS = 200;
const CONTEXT_LINES = 3;

const splitLines = (text: string): string[] => text.match(/[^\n]*\n|[^\n]+/g) ?? [];

export function countLines(text: string, start = 0, end = text.length): number {
  let count = 0;
  for (let at = start; at < end; count++) at = text.indexOf('\n', at) + 1 || end;
  return count;
}

/** The greatest length up to `most` for which the stretches agree, found in ever smaller strides. */
function agreed(most: number, same: (from: number, to: number) => boolean): number {
  let length = 0;
  for (let stride = 65_536; stride >= 1; stride /= 16)
    while (length + stride <= most && same(length, length + stride)) length += stride;
  return length;
}

/** How many characters two texts share at their starts and, of the rest, at their ends. */
export function sharedEnds(a: string, b: string): { head: number; tail: number } {
  const most = Math.min(a.length, b.length);
  const head = agreed(most, (from, to) => a.slice(from, to) === b.slice(from, to));
  const tail = agreed(
    most - head,
    (from, to) => a.slice(a.length - to, a.length - from) === b.slice(b.length - to, b.length - from),
  );
  return { head, tail };
}

/** Pairs of line numbers that stay the same. Lines that only one side has are left out first, which makes most diffs linear. */
function keptLines(old: string[], now: string[]): [number, number][] {
  const alsoIn = (lines: string[], other: Set<string>): number[] => [...lines.keys()].filter((k) => other.has(lines[k] ?? ''));
  const [left, right] = [alsoIn(old, new Set(now)), alsoIn(now, new Set(old))];
  const options = { maxEditLength: MOST_EDIT_LENGTH, comparator: (i: number, j: number) => old[i] === now[j] };
  const pairs: [number, number][] = [];
  let [i, j] = [0, 0];
  for (const { added, removed, count } of diffArrays(left, right, options) ?? []) {
    if (!added && !removed) for (let k = 0; k < count; k++) pairs.push([left[i + k] ?? 0, right[j + k] ?? 0]);
    if (!added) i += count;
    if (!removed) j += count;
  }
  return pairs;
}

/** The edits of whole lines that turn one text into the other, in order. */
export function diffLines(before: string, after: string, offset = 0): TextEdit[] {
  if (before === after) return [];
  const { head, tail } = sharedEnds(before, after);
  const start = head === 0 ? 0 : before.lastIndexOf('\n', head - 1) + 1;
  const startsLine = (text: string): boolean => text.length - tail === start || text[text.length - tail - 1] === '\n';
  const nextLine = before.indexOf('\n', before.length - tail) + 1 || before.length;
  const shared = startsLine(before) && startsLine(after) ? tail : before.length - nextLine;
  const [old, now] = [before.slice(start, before.length - shared), after.slice(start, after.length - shared)];
  const cut = old.length > MOST_UNCUT_CHARS ? commonCut(old, now) : undefined;
  if (!cut) return diffEachLine(splitLines(old), splitLines(now), offset + start);
  return [
    ...diffLines(old.slice(0, cut.old), now.slice(0, cut.now), offset + start),
    ...diffLines(old.slice(cut.old), now.slice(cut.now), offset + start + cut.old),
  ];
}

/** The start of a passage near the middle that each text has once. Cut there, long equal stretches are passed over unsplit. */
function commonCut(old: string, now: string): { old: number; now: number } | undefined {
  for (const fraction of [0.5, 0.4, 0.6]) {
    const at = old.indexOf('\n', old.length * fraction);
    const passage = old.slice(at, at + ANCHOR_CHARS);
    const found = passage.length === ANCHOR_CHARS ? now.indexOf(passage) : -1;
    // One that has moved far would put all that it passed on the wrong side.
    const inPlace = Math.abs(found - at) <= Math.abs(now.length - old.length) + MOST_UNCUT_CHARS / 4;
    if (
      found >= 0 &&
      inPlace &&
      old.indexOf(passage) === at &&
      !old.includes(passage, at + 1) &&
      !now.includes(passage, found + 1)
    )
      return { old: at + 1, now: found + 1 };
  }
  return undefined;
}

function diffEachLine(old: string[], now: string[], start: number): TextEdit[] {
  const edits: TextEdit[] = [];
  let [i, j, at] = [0, 0, start];
  for (const [keptOld, keptNow] of [...keptLines(old, now), [old.length, now.length] as const]) {
    const from = at;
    while (i < keptOld) at += old[i++]?.length ?? 0;
    if (at > from || keptNow > j) edits.push({ start: from, end: at, text: now.slice(j, keptNow).join('') });
    at += old[i++]?.length ?? 0;
    j = keptNow + 1;
  }
  return edits;
}

export function applyEdits(text: string, edits: readonly TextEdit[]): string {
  const parts = edits.map((edit, k) => text.slice(edits[k - 1]?.end ?? 0, edit.start) + edit.text);
  return parts.join('') + text.slice(edits.at(-1)?.end ?? 0);
}

function collide(first: TextEdit, second: TextEdit): boolean {
  if (second.start !== first.end) return second.start < first.end;
  const inserts = ({ start, end }: TextEdit): boolean => start === end;
  if (inserts(first) && inserts(second)) return true;
  // Side by side is fine, unless that would join two lines, or add lines that the other edit adds too.
  const repeats = (a: TextEdit, b: TextEdit): boolean => inserts(a) && `\n${b.text}`.includes(`\n${a.text}`);
  return /[^\n]/.test(first.text.at(-1) ?? '') || repeats(first, second) || repeats(second, first);
}

/** Both sides' changes to `base`, or undefined when they touch the same lines. */
export function mergeLines(base: string, ours: string, theirs: string): string | undefined {
  if (ours === base || ours === theirs) return theirs;
  const edits: TextEdit[] = [];
  for (const edit of [...diffLines(base, ours), ...diffLines(base, theirs)].sort((a, b) => a.start - b.start || a.end - b.end)) {
    const last = edits.at(-1);
    if (last?.start === edit.start && last.end === edit.end && last.text === edit.text) continue;
    if (last && collide(last, edit)) return undefined;
    edits.push(edit);
  }
  return applyEdits(base, edits);
}

function marked(sign: string, text: string): string {
  return splitLines(text)
    .map((line) => sign + (line.endsWith('\n') ? line : `${line}\n\\ No newline at end of file\n`))
    .join('');
}

/** The hunks of a unified diff, one at a time. */
export function* unifiedHunks(before: string, edits: readonly TextEdit[]): Generator<string> {
  const back = (at: number, lines: number): number =>
    lines === 0 || at === 0 ? at : back(at < 2 ? 0 : before.lastIndexOf('\n', at - 2) + 1, lines - 1);
  const on = (at: number, lines: number): number =>
    lines === 0 ? at : on(before.indexOf('\n', at) + 1 || before.length, lines - 1);
  const range = (passed: number, lines: number): string => `${passed + Math.sign(lines)},${lines}`;
  let [counted, passed, growth] = [0, 0, 0];
  for (let k = 0; k < edits.length;) {
    const start = back(edits[k]?.start ?? 0, CONTEXT_LINES);
    let [at, body, grown] = [start, '', 0];
    for (let edit; (edit = edits[k]) && edit.start <= on(at, 2 * CONTEXT_LINES); k++) {
      body +=
        marked(' ', before.slice(at, edit.start)) + marked('-', before.slice(edit.start, edit.end)) + marked('+', edit.text);
      grown += countLines(edit.text) - countLines(before, edit.start, edit.end);
      at = edit.end;
    }
    const end = on(at, CONTEXT_LINES);
    const lines = countLines(before, start, end);
    passed += countLines(before, counted, start);
    yield `@@ -${range(passed, lines)} +${range(passed + growth, lines + grown)} @@\n${body}${marked(' ', before.slice(at, end))}`;
    counted = start;
    growth += grown;
  }
}
