import { applyPatch } from 'diff';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { applyEdits, diffLines, mergeLines, unifiedHunks } from '../../src/system/changes/diff';

const text = fc.string({ unit: fc.constantFrom('a', 'b', 'c\n', 'd\n', '\n', '\n'), maxLength: 60, size: 'max' });
const options = { seed: 1, numRuns: 1000 };

test('the edits cover whole lines, and turn one text into the other', () => {
  fc.assert(
    fc.property(text, text, text, text, (head, old, now, tail) => {
      const [before, after] = [head + old + tail, head + now + tail];
      const edits = diffLines(before, after);
      expect(applyEdits(before, edits)).toBe(after);
      for (const at of edits.flatMap(({ start, end }) => [start, end]))
        expect(at === 0 || at === before.length || before[at - 1] === '\n').toBe(true);
    }),
    options,
  );
});

test('scattered edits of a long text are found exactly', () => {
  const lines = Array.from({ length: 30_000 }, (_, k) => `line ${k}\n\n`);
  fc.assert(
    fc.property(fc.uniqueArray(fc.nat(lines.length - 1), { size: 'medium' }), (places) => {
      const [before, after] = [lines.join(''), lines.map((line, k) => (places.includes(k) ? `new\n${line}` : line)).join('')];
      const edits = diffLines(before, after);
      expect(edits.map(({ text }) => text)).toEqual(places.map(() => 'new\n'));
      expect(applyEdits(before, edits) === after).toBe(true);
    }),
    { seed: 1, numRuns: 15 },
  );
});

test('another program can apply the hunks', () => {
  fc.assert(
    fc.property(text, text, text, text, (old, now, middle, end) => {
      const [before, after] = [old + middle + end, now + middle + old];
      expect(applyPatch(before, `--- a\n+++ b\n${[...unifiedHunks(before, diffLines(before, after))].join('')}`)).toBe(after);
    }),
    options,
  );
});

test.each([
  ['neighbouring lines', 'a\nb\n', 'A\nb\n', 'a\nB\n', 'A\nB\n'],
  ['the same edit on both sides', 'a\nb\nc\n', 'A\nb\nc\n', 'A\nb\nC\n', 'A\nb\nC\n'],
  ['a line added after a changed one', 'a\nb\n', 'A\nb\n', 'a\nnew\nb\n', 'A\nnew\nb\n'],
  ['one line changed twice', 'a\n', 'b\n', 'c\n', undefined],
  ['two additions at one place', 'a\n', 'a\nb\n', 'a\nc\n', undefined],
  ['an addition inside a deletion', 'a\nb\nc\n', 'c\n', 'a\nnew\nb\nc\n', undefined],
  ['an addition after a line that lost its ending', 'a\n', 'b', 'a\nc\n', undefined],
  ['an addition that the other side has made too', 'a\nb\n', 'a\nnew\nB\n', 'a\nnew\nb\n', undefined],
])('merges %s', (_name, base, ours, theirs, merged) => {
  expect([mergeLines(base, ours, theirs), mergeLines(base, theirs, ours)]).toEqual([merged, merged]);
});
