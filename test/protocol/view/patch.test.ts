import fc from 'fast-check';
import { expect, test } from 'vitest';
import { diff, patched } from '../../../src/protocol/view/patch';

const wire = <T>(value: T): T => (value === undefined ? value : JSON.parse(JSON.stringify(value)));

// Few names and letters, so that two values often have something in common.
const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom(null, true, 0, 1, '', 'a', 'ab', 'ab😀', 'b'),
    fc.array(tie('value'), { maxLength: 3 }),
    fc.array(fc.record({ key: fc.nat(4), text: tie('value') }), { maxLength: 5 }),
    fc.dictionary(fc.constantFrom('append', 'set', 'fields', 'x'), fc.option(tie('value'), { nil: undefined })),
  ),
}));

test('a page that applies every patch has the view of the host', () => {
  fc.assert(
    fc.property(fc.array(value, { maxLength: 6 }), (views) => {
      let [sent, shown]: unknown[] = [];
      for (const view of views) {
        shown = patched(shown, wire(diff(sent, view)));
        sent = view;
        expect(wire(shown)).toEqual(wire(view));
        expect(diff(view, structuredClone(view))).toBeUndefined();
      }
    }),
    { seed: 7, numRuns: 2000 },
  );
});

test('a list that slides either way sends only what is new, and the rest keeps its identity', () => {
  const items = (from: number) => Array.from({ length: 50 }, (_, k) => ({ key: from + k, text: `${from + k}`.repeat(100) }));
  const before = items(10);
  for (const shift of [1, -1]) {
    const patch = diff(before, items(10 + shift));
    expect(JSON.stringify(patch).length).toBeLessThan(300);
    expect((patched(before, patch) as unknown[])[20]).toBe(before[20 + shift]);
  }
});
