import { readdirSync, readFileSync, renameSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { useFolder } from '../support/fixtures';
import { edit, move, read, remove, useAgents, write } from './support';

test.each([
  ['read', read('dir/a.txt')],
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
