import { existsSync, mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { useFolder, writeFiles } from '../support/fixtures';
import type { SetupOptions } from '../support/harness';
import { call } from '../support/model';
import { commitAll } from '../support/git';
import { useAgent } from './support';

async function useGate(options: SetupOptions = {}) {
  const agent = await useAgent(options);
  /** Each path's verdict, or the title of its request. */
  async function verdicts(kind: 'read' | 'write', ...paths: string[]) {
    const ctx = agent.conversation.contextOf('lead');
    const decisions = await Promise.all(
      paths.map((path) => agent.harness.policy.decide({ kind, path: resolve(agent.workspace, path) }, ctx)),
    );
    return decisions.map((decision) => (decision.verdict === 'ask' ? decision.ask.title : decision.verdict));
  }
  return { ...agent, verdicts };
}

const all = (verdict: string, count: number) => Array<string>(count).fill(verdict);

test('inside the workspace nothing asks, also when the workspace is reached through a link', async () => {
  const real = useFolder({ 'src/a.ts': '', '.github/ci.yml': '', '.gitignore': '', '.env.example': '', '.env/bin/python': '' });
  const cwd = join(useFolder(), 'link');
  symlinkSync(real, cwd);
  const { verdicts } = await useGate({ cwd });
  const paths = [
    'src',
    'src/a.ts',
    'new/deep/b.ts',
    '..name',
    '.github/ci.yml',
    '.gitignore',
    '.env.example',
    '.env/bin/python',
    join(real, 'c'),
  ];
  expect(await verdicts('read', '.', '.env', ...paths)).toEqual(all('allow', paths.length + 2));
  expect(await verdicts('write', ...paths)).toEqual(all('allow', paths.length));
});

test('a path outside asks, however links lead there', async () => {
  const { verdicts, workspace } = await useGate({ files: { 'a.txt': '' } });
  const outside = useFolder({ file: '', 'deep/file': '' });
  symlinkSync(outside, join(workspace, 'folder'));
  symlinkSync(join(outside, 'deep'), join(workspace, 'deep'));
  symlinkSync(join(outside, 'missing'), join(workspace, 'dangling'));
  symlinkSync('deep/../missing', join(workspace, 'roundabout'));
  const paths = [join(outside, 'file'), `${workspace}-twin/a`, 'folder/file', 'folder/new/file', 'dangling', 'roundabout'];
  expect(await verdicts('read', ...paths)).toEqual(all('read outside the workspace', paths.length));
  expect(await verdicts('write', ...paths)).toEqual(all('write outside the workspace', paths.length));

  symlinkSync(join(workspace, 'a.txt'), join(outside, 'inward'));
  expect(await verdicts('write', join(outside, 'inward'))).toEqual(['write outside the workspace']);
  symlinkSync('loop', join(workspace, 'loop'));
  await expect(verdicts('read', 'loop')).rejects.toThrow('loop of symbolic links');
});

test('.env files ask to be read, and protected files to be written, under any spelling', async () => {
  const files = { '.env': '', 'api/.env.local': '', 'editor/settings.json': '', 'lib/.git/config': '' };
  const { verdicts, workspace, dataDir, home } = await useGate({ files });
  symlinkSync('.env', join(workspace, 'innocent'));
  symlinkSync('editor', join(workspace, '.vscode'));
  const secrets = ['.env', '.ENV', 'api/.env.local', 'innocent', join(home, '.ssh/id_rsa'), join(dataDir, 'settings.json')];
  expect(await verdicts('read', ...secrets)).toEqual(all('read a file that may hold secrets', secrets.length));
  const guarded = [
    '.git/hooks/x',
    '.GIT/config',
    '.git./config',
    '.vscode/tasks.json',
    'editor/settings.json',
    '.shoal/agents/a.md',
  ];
  guarded.push('.mcp.json', 'a.code-workspace', '.env', 'lib', 'api', '.', join(dataDir, 'approvals/x.json'));
  expect(await verdicts('write', ...guarded)).toEqual(all('change a protected file', guarded.length));
  expect(await verdicts('read', 'lib/.git/config', '.vscode/settings.json')).toEqual(all('allow', 2));
});

test('a grant covers one folder for reading, and none of its secrets', async () => {
  const { use, verdicts, home } = await useGate();
  const outside = useFolder({ 'docs/a.md': 'A', 'docs/.env': '', 'other.md': '' });
  expect((await use('read', { file_path: join(outside, 'docs/a.md') }, 'conversation')).text).toContain('A');
  writeFiles(home, { 'notes.md': '' });
  await use('read', { file_path: join(home, 'notes.md') }, 'conversation');
  expect(await verdicts('read', join(outside, 'docs/sub/b.md'), join(home, 'notes.md'))).toEqual(all('allow', 2));
  const others = [join(outside, 'other.md'), join(outside, 'docs/.env'), join(home, 'other.md')];
  expect([...(await verdicts('read', ...others)), ...(await verdicts('write', join(outside, 'docs/a.md')))]).not.toContain(
    'allow',
  );
});

test('read-only refuses every write, and full asks for nothing', async () => {
  const { verdicts, conversation, home } = await useGate({ files: { '.env': '' } });
  const paths = ['a.txt', '.env', '.git/config', join(home, 'x')];
  conversation.setPreset('read-only');
  expect(await verdicts('write', ...paths)).toEqual(all('deny', 4));
  conversation.setPreset('full');
  expect([...(await verdicts('read', ...paths)), ...(await verdicts('write', ...paths))]).toEqual(all('allow', 8));
});

test.each(['workspace', 'full'])(
  "under %s, an isolated child works in its worktree and cannot write to its parent's folder",
  async (permissions) => {
    const { conversation, script, delegate, workspace, eventsOf, user } = await useAgent({
      settings: { permissions },
      files: { 'a.txt': 'A', '.gitignore': 'node_modules\n', 'node_modules/dep/index.js': 'module.exports = "dep works"' },
    });
    commitAll(workspace);
    const steps = [
      call('bash', { command: `echo B > b.txt && git status --short && node -p 'require("dep")'` }),
      call('bash', { command: `touch ${workspace}/leak node_modules/dep/leak` }),
      call('write', { file_path: join(workspace, 'leak'), content: 'x' }),
    ];
    await conversation.run(script(delegate('Child', steps, { isolation: 'worktree' })));
    const [works, leaks, writes] = eventsOf('result').map(({ text }) => text);
    expect(works).toBe('?? b.txt\ndep works\n[exit code 0]');
    expect(leaks).toMatch(/Read-only file system[^]*Read-only file system[^]*worktree/);
    expect(writes).toContain("is in your parent's folder");
    expect(readdirSync(workspace).sort()).toEqual(['.git', '.gitignore', 'a.txt', 'b.txt', 'node_modules']);
    expect(user.asked).toEqual([]);
  },
);

test('an isolated child of a workspace that is a subfolder can use git', async () => {
  const repository = useFolder({ 'top.txt': 'T' });
  mkdirSync(join(repository, '包 a'));
  writeFiles(repository, { '包 a/a.txt': 'A' });
  commitAll(repository);
  const { conversation, script, delegate, eventsOf } = await useAgent({ cwd: join(repository, '包 a') });
  const command = 'git log --format=%s && cat ../top.txt && touch b.txt && ! touch ../c.txt 2>/dev/null';
  await conversation.run(script(delegate('Child', [call('bash', { command })], { isolation: 'worktree' })));
  expect(eventsOf('result')[0]?.text).toBe('First\nT\n[exit code 0]');
  expect(existsSync(join(repository, '包 a/b.txt'))).toBe(true);
});
