import { expect, test } from 'vitest';
import { bash, useAgents } from './support';

test.each(['workspace', 'full'])('under %s, siblings that use the same scratch name each keep their own', async (permissions) => {
  const { child, as } = await useAgents({ settings: { permissions } });
  const first = await child('First', bash('echo first > "$TMPDIR/note"'));
  const second = await child('Second', bash('echo second > "$TMPDIR/note"'));
  expect(await as(first, bash('cat "$TMPDIR/note"'))).toEqual(['first\n[exit code 0]']);
  expect(await as(second, bash('cat "$TMPDIR/note"'))).toEqual(['second\n[exit code 0]']);
});
