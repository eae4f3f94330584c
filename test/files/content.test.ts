import { once } from 'node:events';
import { readdirSync, readFileSync, watch, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { writeContent } from '../../src/system/files/content';
import { useFolder } from '../support/fixtures';

test('writing a file again removes the half that a kill left beside it', async () => {
  const folder = useFolder();
  const path = join(folder, 'a.txt');
  const watcher = watch(folder);
  const [[, temporary]] = await Promise.all([once(watcher, 'change'), writeContent(path, { bytes: Buffer.from('one') })]);
  watcher.close();
  writeFileSync(join(folder, temporary), 'tw');
  expect(readdirSync(folder)).toHaveLength(2);

  await writeContent(path, { bytes: Buffer.from('two') });
  expect([readdirSync(folder), readFileSync(path, 'utf8')]).toEqual([['a.txt'], 'two']);
});
