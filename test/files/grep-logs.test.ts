import { expect, test } from 'vitest';
import { grep, useAgents } from './support';

test('a search of a folder finds the lines of a log before the NUL bytes that a crash left in it', async () => {
  const { lead } = await useAgents({ files: { 'app.log': `needle\n${'hay\n'.repeat(100_000)}\0\0\0` } });
  expect(await lead([grep('needle')])).toEqual(['app.log:1:needle']);
});

test('a search says that it stopped when the match past the limit is alone in its file', async () => {
  const files = Object.fromEntries(Array.from({ length: 251 }, (_, k) => [`${k}.txt`, 'needle\n']));
  const { lead } = await useAgents({ files });
  const [result = ''] = await lead([grep('needle')]);
  expect(result.split('\n').slice(250)).toEqual([expect.stringContaining('Stopped at 250')]);
});
