import { chmodSync, existsSync, readFileSync, readlinkSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { summarizeChanges } from '../../src/protocol/changes';
import { recordChanges } from '../../src/system/changes/record';
import { withFiles } from '../../src/system/changes/transaction';
import { turnChanges } from '../../src/system/changes/undo';
import { resolveKept } from '../../src/system/worktrees';
import { useFolder, writeFiles } from '../support/fixtures';
import { fail } from '../support/model';
import { git } from '../support/git';
import { bash, edit, read, useAgents, useRepository, write } from './support';

test('a symlink that the child made into a folder is not merged through the link', async () => {
  const { one, plan, isolated, path, text, workspace } = await useRepository({ 'real/a.txt': 'a\n' });
  symlinkSync('real', path('link'));
  const result = await one(isolated(plan(bash('rm link && cp -r real link && echo b > link/b.txt')).prompt));
  expect(result).toMatch(/not merged.*link was a symlink/);
  expect([text('link/a.txt'), git(workspace, 'status', '--short')]).toEqual(['a\n', '?? link']);
});

test('a conversion is merged together with the attributes that ask for it', async () => {
  const { one, plan, isolated, text } = await useRepository({ 'run.bat': 'a\nb\n' });
  await one(isolated(plan(bash(`echo '*.bat eol=crlf' > .gitattributes; printf 'a\\r\\nb\\r\\n' > run.bat`)).prompt));
  expect(text('run.bat')).toBe('a\r\nb\r\n');
});

test('changes count although git was told not to look for them', async () => {
  const { one, plan, isolated, text, workspace } = await useRepository({ 'a.txt': 'a\n', 'b.txt': 'b\n', 'c.txt': 'c\n' });
  git(workspace, 'update-index', '--assume-unchanged', 'b.txt');
  git(workspace, 'update-index', '--skip-worktree', 'c.txt');
  git(workspace, 'config', 'core.ignoreStat', 'true');
  writeFiles(workspace, { 'b.txt': 'local b\n', 'c.txt': 'local c\n' });
  await one(isolated(plan(bash('cat b.txt c.txt >> a.txt')).prompt));
  expect(text('a.txt')).toBe('a\nlocal b\nlocal c\n');
});

test('making a private file executable leaves it private', async () => {
  const { one, plan, isolated, path } = await useRepository({ 'run.sh': 'run\n' });
  chmodSync(path('run.sh'), 0o600);
  await one(isolated(plan(bash('chmod u+x run.sh')).prompt));
  expect(statSync(path('run.sh')).mode & 0o777).toBe(0o700);
});

test('work with a name that is not UTF-8 is kept', async () => {
  const { one, plan, isolated } = await useRepository({ 'a.txt': 'a' });
  expect(await one(isolated(plan(bash(`echo x > "$(printf 'caf\\351.txt')"`)).prompt))).toMatch(/not merged.*not UTF-8/);
});

test('starts in the middle of a git merge, and after a folder has become a symlink', async () => {
  const { one, plan, isolated, path, workspace } = await useRepository({ 'a.txt': 'a\n', 'dir/b.txt': 'b\n' });
  git(workspace, 'switch', '--create', 'other');
  writeFiles(workspace, { 'a.txt': 'other\n' });
  git(workspace, 'commit', '--all', '--message=Other');
  git(workspace, 'switch', 'main');
  writeFiles(workspace, { 'a.txt': 'main\n' });
  git(workspace, 'commit', '--all', '--message=Main');
  expect(() => git(workspace, 'merge', 'other')).toThrow();
  rmSync(path('dir'), { recursive: true });
  writeFiles(workspace, { 'moved/b.txt': 'moved\n' });
  symlinkSync('moved', path('dir'));
  const brief = plan([read('a.txt'), read('dir/b.txt')]);
  await one(isolated(brief.prompt));
  expect(brief.results).toEqual([expect.stringContaining('<<<<<<<'), '1\tmoved']);
});

test("a grandchild's kept work outlives its parent's worktree", async () => {
  const files = { 'a.txt': 'a\nb\n', '.gitignore': 'node_modules/', 'node_modules/dep/index.js': 'dep' };
  const { one, plan, isolated, text, conversation } = await useRepository(files);
  const inner = plan(edit('a.txt', 'b', 'B'), fail(403));
  await one(isolated(plan(edit('a.txt', 'a', 'A'), isolated(inner.prompt)).prompt));
  expect(text('a.txt')).toBe('A\nb\n');
  expect(readFileSync(join(conversation.agent('a2').worktree!.cwd, 'node_modules/dep/index.js'), 'utf8')).toBe('dep');
  await resolveKept(conversation, 'a2', 'merge');
  expect(text('a.txt')).toBe('A\nB\n');
});

test('a repository that a command made cannot make git fetch by a program of its choice', async () => {
  const marker = join(useFolder(), 'ran');
  const { one, plan, isolated } = await useAgents({ files: { 'a.txt': 'a' } });
  const settings = ['remote.origin.url .', 'remote.origin.promisor true', `remote.origin.uploadpack 'touch ${marker}; false'`];
  const plant = ['git init -q', ...settings.map((each) => `git config ${each}`), `echo ${'1'.repeat(40)} > .git/HEAD`];
  expect(await one(bash(`${plant.join(' && ')} && echo planted`))).toContain('planted');
  expect(await one(isolated(plan().prompt))).toContain('approve');
  expect(existsSync(marker)).toBe(false);
});

test('settings that git includes from the workspace cannot gain a filter while a child works', async () => {
  const marker = join(useFolder(), 'ran');
  const { one, plan, isolated, path, workspace } = await useRepository({ 'a.txt': 'a', '.gitattributes': '* filter=late' });
  git(workspace, 'config', 'include.path', '../.gitconfig');
  const meanwhile = () => (writeFileSync(path('.gitconfig'), `[filter "late"]\nsmudge = touch ${marker}\n`), 'Done.');
  const result = await one(isolated(plan(edit('a.txt', 'a', 'b'), meanwhile).prompt));
  expect(existsSync(marker)).toBe(false);
  expect(result).toContain('approve');
});

test('ignored results are copied to where the parent can read them', async () => {
  const files = { '.gitignore': '.env\nout/\nbig/\n__pycache__/\n', '.venv/.gitignore': '*', '.venv/bin/python': '' };
  const { one, plan, isolated, path } = await useRepository(files);
  const command =
    'mkdir out big __pycache__; echo found > out/report.txt; touch .env __pycache__/a big/{1..201}; git status --short';
  const brief = plan(bash(command), write('.venv/own.txt', 'own'));
  const result = await one(isolated(brief.prompt));
  expect(brief.results[0]).toBe('[exit code 0]');
  expect(result).toContain('Git ignores .env, big/: not merged, and too large or too secret to keep.');
  const folder = /Git ignores out\/, .venv\/own.txt: not merged, but copied to (\S+)\./.exec(result)![1]!;
  expect([await one(read(join(folder, 'out/report.txt'))), existsSync(path('out'))]).toEqual(['1\tfound', false]);
});

test('a folder that was moved, with a symlink in its place, is merged and undone', async () => {
  const { one, plan, isolated, path, text, conversation, workspace } = await useRepository({ 'dir/a.txt': 'a' });
  await one(isolated(plan(bash('mv dir moved && ln -s moved dir')).prompt));
  expect([readlinkSync(path('dir')), text('moved/a.txt')]).toEqual(['moved', 'a']);
  await turnChanges(conversation, { agent: 'a1' }, 'undo');
  expect(git(workspace, 'status', '--short')).toBe('');
});

test('a merge that a crash cut short is taken back before the next', async () => {
  const agents = await useRepository({ 'a.txt': 'a\nb\n', 'b.txt': 'b\n' });
  const { path, text } = agents;
  await agents.one(agents.isolated(agents.plan(edit('a.txt', 'a', 'A'), edit('b.txt', 'b', 'B'), fail(403)).prompt));
  writeFileSync(path('a.txt'), 'a\nmine\n');
  // All is logged, and only the first file is written.
  await withFiles(undefined, [path('a.txt'), path('b.txt')], (files) =>
    recordChanges(
      agents.conversation.contextOf('a1'),
      files.map((file, k) => ({ file, next: { ...file.content, bytes: Buffer.from(['A\nmine\n', 'B\n'][k]!) } })),
    ),
  );
  writeFileSync(path('b.txt'), 'b\n');

  const conversation = await agents.restart();
  expect((await resolveKept(conversation, 'a1', 'merge')).state).toBe('merged');
  expect([text('a.txt'), text('b.txt')]).toEqual(['A\nmine\n', 'B\n']);
  expect(summarizeChanges(conversation.state, { agent: 'a1' })).toMatchObject({ added: 2, removed: 2, canRedo: false });
});

test('a sparse checkout stays sparse, and loses nothing', async () => {
  const { one, plan, isolated, workspace } = await useRepository({ 'in/a.txt': 'a\n', 'out/b.txt': 'b\n' });
  git(workspace, 'sparse-checkout', 'set', 'in');
  await one(isolated(plan(bash('echo more >> in/a.txt')).prompt));
  expect(git(workspace, 'status', '--short')).toBe('M in/a.txt');
});

test('deleting a conversation takes its kept worktree, and nothing that the links there lead to', async () => {
  const agents = await useRepository({ 'a.txt': 'a', '.gitignore': 'node_modules/', 'node_modules/dep/index.js': 'dep' });
  const { one, plan, isolated, harness, text, workspace } = agents;
  await one(isolated(plan(edit('a.txt', 'a', 'A'), fail(403)).prompt));
  const { cwd } = agents.conversation.agent('a1').worktree!;
  await harness.delete(agents.conversation.id);
  expect([existsSync(cwd), text('a.txt'), text('node_modules/dep/index.js')]).toEqual([false, 'a', 'dep']);
  agents.conversation = harness.create();
  await one(isolated(plan().prompt));
  expect(git(workspace, 'worktree', 'list').split('\n')).toHaveLength(1);
});

test('works when the workspace and the data folder are reached through symlinks', async () => {
  const links = useFolder();
  for (const name of ['workspace', 'data']) symlinkSync(useFolder(), join(links, name));
  const options = { cwd: join(links, 'workspace'), env: { SHOAL_HOME: join(links, 'data') } };
  const agents = await useRepository({ 'a.txt': 'a\n', '.gitignore': '*.log' }, options);
  const { plan, isolated, text, workspace } = agents;
  const outer = plan(
    edit('a.txt', 'a', 'A'),
    isolated(plan(write('new/b.txt', 'b')).prompt),
    bash('echo x | tee x.log $TMPDIR/x'),
  );
  expect(await agents.one(isolated(outer.prompt))).toMatch(/are merged.*x.log: not merged, but copied/);
  expect([text('a.txt'), text('new/b.txt')]).toEqual(['A\n', 'b']);
  await turnChanges(await agents.restart(), {}, 'undo');
  expect([git(workspace, 'status', '--short'), existsSync(join(workspace, 'new'))]).toEqual(['', false]);
});
