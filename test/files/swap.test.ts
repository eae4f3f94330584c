import { readdirSync, readFileSync, renameSync, symlinkSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { ripgrep } from '../../src/system/files/ripgrep';
import { useFolder } from '../support/fixtures';
import { edit, glob, grep, move, read, remove, useAgents, write } from './support';

vi.mock('../../src/system/files/ripgrep', { spy: true });

test.each([
  ['read', read('dir/a.txt')],
  ['glob', glob('*', 'dir')],
  ['grep', grep('side', { path: 'dir' })],
  ['write', write('dir/b.txt', 'new')],
  ['write in a new folder', write('dir/new/b.txt', 'new')],
  ['edit', edit('dir/a.txt', 'side', 'put')],
  ['move', move('dir/a.txt', 'b.txt')],
  ['delete', remove('dir/a.txt')],
])('%s does not follow a symlink that appears after the gate', async (_, made) => {
  const outside = useFolder({ 'a.txt': 'outside' });
  const { one, path, harness } = await useAgents({ files: { 'dir/a.txt': 'inside' } });
  const decide = harness.policy.decide.bind(harness.policy);
  vi.spyOn(harness.policy, 'decide').mockImplementationOnce(async (access, ctx) => {
    const decision = await decide(access, ctx);
    renameSync(path('dir'), path('old'));
    symlinkSync(outside, path('dir'));
    return decision;
  });
  expect(await one(made)).toMatch(/^Error: .*became a symlink/);
  expect([readdirSync(outside), readFileSync(join(outside, 'a.txt'), 'utf8')]).toEqual([['a.txt'], 'outside']);
});

test.each([
  ['glob', glob('*.txt'), 'dir/a.txt'],
  ['grep', grep('side'), 'dir/a.txt:1:inside'],
])('%s shows nothing from a folder that was a symlink while it was walked', async (_, made, expected) => {
  const outside = useFolder({ 'a.txt': 'outside', 'private.txt': 'outside' });
  const { one, path } = await useAgents({ files: { 'dir/a.txt': 'inside' } });
  // With --follow, ripgrep does every time what it does when it loses the race.
  vi.mocked(ripgrep).mockImplementationOnce(async (ctx, options, take) => {
    renameSync(path('dir'), path('old'));
    symlinkSync(outside, path('dir'));
    await ripgrep(ctx, { ...options, args: ['--follow', '--glob=!old', ...options.args] }, take);
    unlinkSync(path('dir'));
    renameSync(path('old'), path('dir'));
  });
  expect((await one(made)).split('\n')).toEqual([expected, expect.stringContaining('moved during the search')]);
});
