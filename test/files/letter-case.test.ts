import { readdirSync } from 'node:fs';
import { expect, test, vi } from 'vitest';
import { turnChanges } from '../../src/system/changes/undo';
import { move, useAgents } from './support';

// A disk that ignores the case of a path's last name, as those of macOS and Windows do.
vi.mock('node:fs/promises', async (original) => {
  const fs = await original<typeof import('node:fs/promises')>();
  const { basename, dirname, join } = await import('node:path');
  async function actual(path: string) {
    const names = await fs.readdir(dirname(path)).catch(() => []);
    return join(dirname(path), names.find((name) => name.toLowerCase() === basename(path).toLowerCase()) ?? basename(path));
  }
  return {
    ...fs,
    lstat: async (path: string) => fs.lstat(await actual(path)),
    unlink: async (path: string) => fs.unlink(await actual(path)),
    readFile: async (path: string, options?: { flag: number }) => fs.readFile(await actual(path), options),
    rename: async (from: string, to: string) => fs.rename(from, await actual(to)),
  };
});

test.each([
  ['one move', [move('readme.md', 'README.md')]],
  ['two moves', [move('readme.md', 'third.md'), move('third.md', 'README.md')]],
])('a change of case by %s is made, undone and redone', async (_, moves) => {
  const { lead, conversation, workspace, text } = await useAgents({ files: { 'readme.md': 'text' } });
  await lead(...moves);
  expect(readdirSync(workspace)).toEqual(['README.md']);
  await turnChanges(conversation, {}, 'undo');
  expect(readdirSync(workspace)).toEqual(['readme.md']);
  await turnChanges(conversation, {}, 'redo');
  expect([readdirSync(workspace), text('README.md')]).toEqual([['README.md'], 'text']);
});

test('the model is not told to delete a folder that is its own source', async () => {
  const { one } = await useAgents({ files: { 'docs/a.md': '' } });
  expect(await one(move('docs', 'Docs'))).toContain('Docs is the same folder as docs. Move it to a third name first.');
});
