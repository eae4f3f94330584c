import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  rmSync,
  statSync,
  symlinkSync,
  watch,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { summarizeChanges } from '../../src/protocol/changes';
import type { Plugin, Turn } from '../../src/sdk';
import { turnChanges } from '../../src/system/changes/undo';
import { resolveKept } from '../../src/system/worktrees';
import { useFolder, writeFiles } from '../support/fixtures';
import { runCli, startCli } from '../support/cli';
import { useWorld } from '../support/harness';
import { byTag, call, fail, gate, silence } from '../support/model';
import { commitAll, git } from '../support/git';
import { bash, edit, numbered, read, remove, useAgents, useRepository, write } from './support';

const worktreeCount = (cwd: string) => git(cwd, 'worktree', 'list').split('\n').length;

test('ten children start from uncommitted work, edit one file, and all merge', async () => {
  const { lead, plan, isolated, workspace, text, conversation } = await useRepository({
    'a.txt': 'old\n',
    'gone.txt': '',
    'staged.txt': '',
  });
  git(workspace, 'switch', '--quiet', '--create', 'feature');
  writeFiles(workspace, { 'a.txt': 'stashed' });
  git(workspace, 'stash');
  writeFiles(workspace, { 'a.txt': numbered(10), 'untracked.txt': 'untracked', 'staged.txt': 'staged' });
  git(workspace, 'add', 'staged.txt');
  rmSync(join(workspace, 'gone.txt'));
  const repository = () => [
    git(workspace, 'show-ref', '--head'),
    git(workspace, 'branch'),
    readFileSync(join(workspace, '.git/index')),
  ];
  const before = repository();

  const edited = gate();
  let waiting = 0;
  let meanwhile = '';
  const barrier = async () => {
    if (++waiting === 10) {
      meanwhile = text('a.txt');
      edited.open();
    }
    await edited;
    return 'Done.';
  };
  const briefs = Array.from({ length: 10 }, (_, k) =>
    plan(
      [read('untracked.txt'), read('staged.txt'), read('gone.txt')],
      edit('a.txt', `line ${k + 1}\n`, `LINE ${k + 1}\n`),
      barrier,
    ),
  );
  const results = await lead(briefs.map(({ prompt }) => isolated(prompt)));

  for (const { results } of briefs)
    expect(results).toEqual(['1\tuntracked', '1\tstaged', expect.stringMatching(/not exist/), 'Edited a.txt.']);
  expect(results).toEqual(Array(10).fill(expect.stringContaining('merged into your folder.\n[record: changed a.txt;')));
  expect([meanwhile, text('a.txt')]).toEqual([numbered(10), numbered(10).toUpperCase()]);
  expect(repository()).toEqual(before);
  expect([worktreeCount(workspace), readdirSync(join(conversation.log.file.dir, 'worktrees'))]).toEqual([1, []]);
}, 120_000);

test('what the shell changed is merged too, as one change that can be undone', async () => {
  const files = {
    'a.txt': 'a\n',
    'same.txt': 'abc\n',
    'run.sh': 'run\n',
    'old/b.txt': 'b\n',
    swap: 'file',
    '.gitignore': '*.log\n',
  };
  const { one, plan, isolated, path, text, conversation, workspace } = await useRepository(files);
  const command =
    'echo xyz > same.txt; echo more >> a.txt; chmod +x run.sh; rm -r old swap; mkdir swap; printf "\\0\\1" > swap/c.bin; ln -s a.txt link; echo x > built.log; git status --short';
  const brief = plan(bash(command), write('meant.log', 'on purpose'));
  await one(isolated(brief.prompt));
  expect(brief.results[0]).toContain(' M a.txt');
  expect(['a.txt', 'same.txt', 'swap/c.bin', 'meant.log'].map(text)).toEqual(['a\nmore\n', 'xyz\n', '\0\x01', 'on purpose']);
  expect([statSync(path('run.sh')).mode & 0o100, readlinkSync(path('link'))]).toEqual([0o100, 'a.txt']);
  expect([existsSync(path('old')), existsSync(path('built.log'))]).toEqual([false, false]);
  expect(summarizeChanges(conversation.state, { agent: 'a1' })).toMatchObject({
    worktree: 'merged',
    unattributed: false,
    files: { length: 8 },
  });

  expect(await turnChanges(conversation, { agent: 'a1' }, 'undo')).toMatchObject({ conflicts: [], failures: [] });
  expect(git(workspace, 'status', '--short')).toBe('');
});

test("dependencies work without a copy, and a monorepo's packages resolve to the worktree", async () => {
  const { one, plan, isolated, path, workspace } = await useRepository({
    '.gitignore': 'node_modules/\n',
    'packages/own/index.js': 'module.exports = "before";',
    'node_modules/dep/index.js': 'module.exports = "dep";',
    'node_modules/.cache/old': '',
    'packages/own/node_modules/inner/index.js': 'module.exports = "inner";',
  });
  mkdirSync(path('node_modules/@repo'));
  symlinkSync('../../packages/own', path('node_modules/@repo/own'));
  const brief = plan(
    edit('packages/own/index.js', '"before"', '"after " + require("inner")'),
    bash(
      `"${process.execPath}" -p 'require("dep") + " " + require("@repo/own")' && mkdir node_modules/.cache && touch node_modules/.cache/new && echo cached`,
    ),
    remove('.gitignore'),
  );
  await one(isolated(brief.prompt));
  expect(brief.results[1]).toContain('dep after inner\ncached');
  expect(git(workspace, 'diff', '--name-only')).toBe('.gitignore\npackages/own/index.js');
  expect([readdirSync(path('node_modules/.cache')), readdirSync(path('node_modules/dep'))]).toEqual([['old'], ['index.js']]);
});

test("a child cannot write to its parent's folder, and its merge passes the gate", async () => {
  const { one, plan, isolated, path } = await useRepository({ 'a.txt': 'a' });
  const brief = plan(
    write(path('direct.txt'), 'x'),
    bash(`echo x > "${path('shell.txt')}"`),
    write('b.txt', 'b'),
    bash('mkdir -p d/.vscode && echo {} > d/.vscode/tasks.json'),
  );
  expect(await one(isolated(brief.prompt))).toMatch(/not merged.*approve/);
  expect(brief.results[0]).toMatch(/^Error/);
  expect(['direct.txt', 'shell.txt', 'b.txt', 'd'].filter((name) => existsSync(path(name)))).toEqual([]);
});

test('a conflict applies nothing, gives a patch, and can be merged later, after a restart', async () => {
  const agents = await useRepository({ 'a.txt': 'a\n', 'b c.txt': 'b\n' });
  const { path, text, workspace } = agents;
  const userTypes = () => (writeFileSync(path('a.txt'), 'mine\n'), 'Done.');
  const result = await agents.one(
    agents.isolated(agents.plan(edit('a.txt', 'a', 'A'), edit('b c.txt', 'b', 'B'), userTypes).prompt),
  );
  expect(result).toContain('conflicts with newer changes to a.txt.');
  expect([text('a.txt'), text('b c.txt')]).toEqual(['mine\n', 'b\n']);
  const patch = /in (\S+\.patch)/.exec(result)![1]!;
  expect(await agents.one(read(patch))).toContain('-a\n5\t+A');

  const conversation = await agents.restart();
  await agents.lead();
  expect(summarizeChanges(conversation.state, { agent: 'a1' })).toMatchObject({
    worktree: 'kept',
    conflicts: [path('a.txt')],
    canUndo: false,
    files: [{ path: path('a.txt'), unmerged: true }, { path: path('b c.txt') }],
  });
  expect((await resolveKept(conversation, 'a1', 'merge')).state).toBe('kept');
  writeFileSync(path('a.txt'), 'a\n');
  git(workspace, 'apply', '--check', patch);
  expect((await resolveKept(conversation, 'a1', 'merge')).state).toBe('merged');
  expect([text('a.txt'), text('b c.txt'), worktreeCount(workspace)]).toEqual(['A\n', 'B\n', 1]);
});

test('the work of a failed or stopped child is kept, and can be finished or discarded', async () => {
  const { one, as, plan, isolated, conversation, path, text, workspace } = await useRepository({ 'a.txt': 'a' });
  expect(await one(isolated(plan(write('failed.txt', 'x'), fail(403)).prompt))).toContain('it did not finish');
  const stop = () => (conversation.stop('a2'), silence());
  expect(await one(isolated(plan(write('stopped.txt', 'x'), stop).prompt))).toContain('it did not finish');
  expect([existsSync(path('failed.txt')), worktreeCount(workspace)]).toEqual([false, 3]);

  await resolveKept(conversation, 'a1', 'discard');
  await as('a2', edit('stopped.txt', 'x', 'finished'));
  await conversation.idle();
  expect([existsSync(path('failed.txt')), text('stopped.txt'), worktreeCount(workspace)]).toEqual([false, 'finished', 1]);
});

test('a child that a crash cut off finds its worktree again, and leftovers are removed', async () => {
  const agents = await useRepository({ 'a.txt': 'a' });
  let asked = 0;
  const brief = agents.plan(write('b.txt', 'b'), () => (asked++ === 0 ? silence() : 'Done.'));
  await agents.conversation.send(agents.plan(agents.isolated(brief.prompt)).prompt);
  await vi.waitUntil(() => asked, { timeout: 30_000 });
  const conversation = await agents.restart();
  await conversation.resume();
  await conversation.idle();
  expect(agents.text('b.txt')).toBe('b');

  const leftover = join(conversation.log.file.dir, 'worktrees/a1');
  writeFiles(leftover, { 'half/removed.txt': '' });
  await agents.lead();
  expect(existsSync(leftover)).toBe(false);
});

test('a nested child merges into its parent, and a second message gets a fresh worktree', async () => {
  const { one, as, plan, isolated, text, conversation, path } = await useRepository({ 'a.txt': 'a\nb\nc\n' });
  const outer = plan(edit('a.txt', 'a', 'A'), isolated(plan(edit('a.txt', 'A\nb', 'A\nB')).prompt), () => read('a.txt'));
  expect(await one(isolated(outer.prompt))).toContain('[record: changed a.txt;');
  expect([outer.results.at(-1), text('a.txt')]).toEqual(['1\tA\n2\tB\n3\tc', 'A\nB\nc\n']);
  await as('a1', edit('a.txt', 'c', 'C'));
  expect(summarizeChanges(conversation.state, { agent: 'a1' }).files).toMatchObject([
    { path: path('a.txt'), added: 3, removed: 3 },
  ]);
});

test('works with no commit, in a subfolder, with spaces and Chinese characters', async () => {
  const top = join(useFolder(), '我的 项目');
  const { one, plan, isolated, text } = await useAgents({ cwd: join(top, '子 目录'), files: { '文 件.txt': '你好\n' } });
  git(top, 'init', '--quiet');
  expect(await one(isolated(plan(edit('文 件.txt', '你好', '再见')).prompt))).toContain('changed 文 件.txt');
  expect([text('文 件.txt'), git(top, 'for-each-ref'), existsSync(join(top, '.git/index'))]).toEqual(['再见\n', '', false]);
});

test("keeps the user's line endings when git converts them, and reads submodules", async () => {
  const library = useFolder({ 'lib.txt': 'library' });
  commitAll(library);
  const { one, plan, isolated, text, workspace } = await useRepository({ 'a.txt': 'a\nb\n' });
  git(workspace, 'submodule', 'add', library, 'sub');
  git(workspace, 'config', 'core.autocrlf', 'true');
  const brief = plan(bash('cat sub/lib.txt'), edit('a.txt', 'b', 'b\nc'));
  expect(await one(isolated(brief.prompt))).toContain('changed a.txt;');
  expect([brief.results[0], text('a.txt')]).toEqual([expect.stringContaining('library'), 'a\nb\nc\n']);
});

test('work survives a kill of the process, and merges when the run is continued', async () => {
  const killed = gate();
  const script = byTag({
    lead: [
      call('subagent', { description: 'Work', prompt: '[[child]]', isolation: 'worktree', run_in_background: false }),
      'Done.',
    ],
    child: [write('b.txt', 'b'), () => killed.then(() => 'Done.')],
  });
  const world = await useWorld(script, { files: { 'a.txt': 'a' } });
  commitAll(world.workspace);
  const { child, ended } = startCli(['run', 'Go'], world);
  await vi.waitUntil(() => world.model.from('child').length === 2, { timeout: 60_000 });
  child.kill('SIGKILL');
  await ended;
  killed.open();
  expect([existsSync(join(world.workspace, 'b.txt')), worktreeCount(world.workspace)]).toEqual([false, 2]);
  expect((await runCli(['run', '--continue'], world)).code).toBe(0);
  expect([readFileSync(join(world.workspace, 'b.txt'), 'utf8'), worktreeCount(world.workspace)]).toEqual(['b', 1]);
}, 120_000);

test('a kill in the middle of a merge loses and repeats nothing', async () => {
  const script = byTag({
    lead: [
      call('subagent', { description: 'Work', prompt: '[[child]]', isolation: 'worktree', run_in_background: false }),
      'Done.',
    ],
    child: [bash('for name in *.txt; do echo new >> $name; done'), 'Done.'],
  });
  const names = Array.from({ length: 200 }, (_, k) => `${100 + k}.txt`);
  const world = await useWorld(script, { files: Object.fromEntries(names.map((name) => [name, 'old\n'])) });
  const texts = () => new Set(names.map((name) => readFileSync(join(world.workspace, name), 'utf8')));
  commitAll(world.workspace);
  const { child, ended } = startCli(['run', 'Go'], world);
  const watcher = watch(world.workspace, (_, name) => name === names[0] && child.kill('SIGKILL'));
  await ended;
  watcher.close();
  expect(texts()).toContain('old\nnew\n');
  expect((await runCli(['run', '--continue'], world)).code).toBe(0);
  expect([[...texts()], worktreeCount(world.workspace)]).toEqual([['old\nnew\n'], 1]);
}, 120_000);

test('an agent on another backend is merged too, even if it commits', async () => {
  const turn = async (turn: Turn) => {
    writeFiles(turn.rights.cwd!, { 'a.txt': 'committed' });
    git(turn.rights.cwd!, 'commit', '--all', '--message=Work');
    turn.write('text', 'Done.');
    return { outcome: 'done' as const };
  };
  const other: Plugin = (ctx) =>
    ctx.subagents.register({ name: 'other', description: 'Other', capabilities: { unconfined: true }, turn });
  const { one, text, workspace } = await useRepository({ 'a.txt': 'a' }, { plugins: { other } });
  await one(
    call('subagent', { description: 'Work', prompt: 'Go', agent: 'other', isolation: 'worktree', run_in_background: false }),
  );
  expect([text('a.txt'), git(workspace, 'log', '--all', '--format=%s')]).toEqual(['committed', 'First']);
});

test('a change of the same size, a moment after the start, is noticed', async () => {
  const { one, plan, isolated, text, workspace, conversation } = await useRepository({ 'a.txt': 'a', 'b.txt': 'b' });
  writeFiles(workspace, { 'b.txt': 'c' });
  let status;
  const change = () => {
    const { cwd } = conversation.agent('a1').worktree!;
    writeFiles(cwd, { 'a.txt': 'A', 'b.txt': 'C' });
    status = git(cwd, 'diff', '--name-only', 'HEAD');
    return 'Done.';
  };
  await one(isolated(plan(change).prompt));
  expect([text('a.txt'), text('b.txt'), status]).toEqual(['A', 'C', 'a.txt\nb.txt']);
});

test('children that start together keep the order of their calls', async () => {
  const { lead, plan, conversation } = await useRepository({});
  const labels = ['A', 'B', 'C', 'D', 'E'];
  await lead(labels.map((description) => call('subagent', { description, prompt: plan().prompt, isolation: 'worktree' })));
  expect(conversation.lead.children.map((id) => conversation.agent(id).label)).toEqual(labels);
});

test('a worktree that was deleted by hand is reported', async () => {
  const { one, plan, isolated, conversation, workspace } = await useRepository({ 'a.txt': 'a' });
  const vanish = () => (rmSync(conversation.agent('a1').worktree!.cwd, { recursive: true }), 'Done.');
  expect(await one(isolated(plan(write('b.txt', 'b'), vanish).prompt))).toContain('deleted outside Shoal');
  expect([readdirSync(workspace).sort(), worktreeCount(workspace)]).toEqual([['.git', 'a.txt'], 1]);
});

test('outside git, the error says what to do', async () => {
  const { one, isolated } = await useAgents();
  expect(await one(isolated('Work'))).toMatch(/^Error: .*not in a git repository. Leave "isolation" out/);
});
