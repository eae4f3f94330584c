import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { findDiscards } from '../../src/system/policy/discards';
import type { SetupOptions } from '../support/harness';
import { call } from '../support/model';
import { commitAll, git } from '../support/git';
import { useAgent } from './support';

test('commands that discard work are found wherever they stand', async () => {
  const discarding = [
    'git stash',
    'git stash pop',
    'git reset --hard HEAD~1',
    'git checkout .',
    'git restore -SW a',
    'git clean -fdx',
  ];
  discarding.push(
    'npm test && git -C . --no-pager stash -u',
    'x=$(/usr/bin/git reset --hard)',
    'git switch -f main',
    'git checkout "$f"',
  );
  discarding.push(`bash -lc 'git clean -fd'`, 'ls | xargs git restore', 'for f in a b; do git checkout -- $f; done');
  const safe = [
    'git stash list',
    'git reset HEAD a',
    'git checkout -b new',
    'git restore --staged a',
    'git clean -nd',
    'git switch main',
  ];
  safe.push('echo git stash', 'git commit -m "git stash"', 'npm run clean && git status', 'git log --grep reset');
  for (const command of [...discarding, ...safe]) {
    expect((await findDiscards(command)).length, command).toBe(discarding.includes(command) ? 1 : 0);
  }
});

async function useEdits(permissions: string, options: SetupOptions = {}) {
  const agent = await useAgent({ ...options, settings: { permissions }, files: { 'a.txt': 'A', 'b.txt': 'B' } });
  commitAll(agent.workspace);
  const edit = [call('read', { file_path: 'a.txt' }), call('edit', { file_path: 'a.txt', old_string: 'A', new_string: 'mine' })];
  await agent.conversation.run(agent.script(agent.delegate('Fix a', edit)));
  return agent;
}

test.each(['workspace', 'full'])("under %s, a child's stash asks first while a sibling has edits", async (permissions) => {
  const { conversation, script, delegate, user, workspace } = await useEdits(permissions);
  const commands = ['git stash', 'git reset --hard', 'git clean -fd'];
  await conversation.run(
    script(
      delegate(
        'Tidy',
        commands.map((command) => call('bash', { command })),
      ),
    ),
  );
  expect(user.asked).toEqual(
    commands.map((detail) => ({
      kind: 'approval',
      title: 'run a command',
      detail,
      reason: 'It may discard uncommitted work of Fix a.',
    })),
  );
  expect(readFileSync(join(workspace, 'a.txt'), 'utf8')).toBe('mine');
});

test("it does not ask when the command spares the others' files, or once they are committed", async () => {
  const { bash, workspace } = await useEdits('full');
  await bash('echo scrap > b.txt');
  expect(await bash('git checkout -- b.txt')).toMatchObject({ asked: [], details: { exitCode: 0 } });
  expect((await bash('git restore a.txt')).asked).toHaveLength(1);
  git(workspace, 'commit', '-qam', 'Second');
  expect(await bash('git reset --hard')).toMatchObject({ asked: [], details: { exitCode: 0 } });
});

test("a sibling's changes by command count too, and no rule covers a discard", async () => {
  const { bash, conversation, script, delegate, workspace } = await useAgent({ files: { 'a.txt': 'A' } });
  commitAll(workspace);
  await bash('git reset --hard', { escalate: 'full' }, 'always');
  await conversation.run(script(delegate('Format', [call('bash', { command: 'echo B > a.txt' })])));
  const { asked } = await bash('git reset --hard', { escalate: 'full' });
  expect(asked).toMatchObject([
    { title: 'run a command outside the sandbox', reason: expect.stringContaining('work of Format') },
  ]);
});

test("a sibling's edits in a nested repository count when the command goes there", async () => {
  const files = { '.gitignore': 'lib\n', 'lib/a.txt': 'A' };
  const { bash, conversation, script, delegate, workspace } = await useAgent({ files });
  for (const folder of [workspace, join(workspace, 'lib')]) commitAll(folder);
  await conversation.run(script(delegate('Add b', [call('write', { file_path: 'lib/b.txt', content: 'B' })])));
  for (const command of ['cd lib && git clean -fd', 'git -C lib clean -fd']) {
    expect((await bash(command)).asked).toMatchObject([{ reason: 'It may discard uncommitted work of Add b.' }]);
  }
  expect((await bash('git clean -fd')).asked).toEqual([]);
  expect(readFileSync(join(workspace, 'lib/b.txt'), 'utf8')).toBe('B');
});

test('with nobody to ask it is refused, even under full', async () => {
  const { bash } = await useEdits('full', { host: { interactive: false } });
  expect(await bash('git stash')).toMatchObject({
    refused: 'git stash',
    text: expect.stringMatching(/^(?!.*permissions=).*Undo only your own changes/),
  });
});

test("an isolated child may reset its own worktree, and must ask for the user's stash", async () => {
  const { conversation, script, delegate, user } = await useEdits('full');
  const steps = ['git stash', 'git checkout -- b.txt'].map((command) => call('bash', { command }));
  await conversation.run(script(delegate('Alone', steps, { isolation: 'worktree' })));
  expect(user.asked).toMatchObject([{ detail: 'git stash', reason: expect.stringContaining('shares its stash') }]);
});
