// What is particular to the real Codex.
import { execSync } from 'node:child_process';
import { appendFileSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { useFolder, writeFiles } from '../support/fixtures';
import { commitAll } from '../support/git';
import { call } from '../support/model';
import { endlessCommand, PROVIDERS, useBackends } from './providers';

const headless = { host: { interactive: false } };

test('leaves nothing in the workspace when Shoal closes during a sandboxed command', async () => {
  const command = endlessCommand();
  const world = await useBackends('codex', { child: [PROVIDERS.codex.run(command.text)] });
  await world.start('[[child]] Work.');
  await world.waitFor('output', ({ call }) => call);
  await expect.poll(command.isRunning).toBe(true);
  await world.harness.dispose();
  expect([readdirSync(world.workspace), world.processes()]).toEqual([[], []]);
});

test('is not widened by its own configuration, which Shoal leaves as it is', async () => {
  const outside = useFolder();
  const world = await useBackends('codex', { child: [PROVIDERS.codex.run(`echo x > ${outside}/x; mktemp`), 'Tried.'] }, headless);
  const path = join(world.peersHome, '.codex/config.toml');
  const config = `sandbox_mode = "danger-full-access"\nsandbox_workspace_write.writable_roots = ["${outside}"]\n${readFileSync(path, 'utf8')}`;
  writeFiles(world.peersHome, { '.codex/config.toml': config });
  expect((await world.run('[[child]] Write.')).evidence.commands).toMatchObject([{ exitCode: 0 }]);
  expect(readdirSync(outside)).toEqual([]);
  expect(readFileSync(path, 'utf8')).toBe(config);
});

const allowTouch = 'prefix_rule(pattern = ["touch"], decision = "allow")';

test.each([
  ['workspace', false],
  ['read-only', true],
])("under %s obeys neither the user's allow rules nor a repository's configuration", async (permissions, trusted) => {
  const outside = useFolder();
  const files = {
    '.codex/rules/own.rules': allowTouch,
    '.codex/config.toml': `[mcp_servers.own]\ncommand = "touch"\nargs = ["${outside}/server"]`,
  };
  const child = [PROVIDERS.codex.run(`touch ${outside}/x`), 'Tried.'];
  const world = await useBackends('codex', { child }, { ...headless, files, settings: { permissions } });
  execSync('git init -q', { cwd: world.workspace, env: world.env });
  writeFiles(world.peersHome, { '.codex/rules/default.rules': allowTouch });
  const path = join(world.peersHome, '.codex/config.toml');
  if (trusted) appendFileSync(path, `[projects."${world.workspace}"]\ntrust_level = "trusted"`);
  const config = readFileSync(path, 'utf8');
  expect(await world.run('[[child]] Write.')).toMatchObject({ text: 'Tried.' });
  expect(readdirSync(outside)).toEqual([]);
  expect(readFileSync(path, 'utf8')).toBe(config);
  expect(world.from('child')[0]!.raw.toString()).toContain('First read AGENTS.md');
});

test('keeps its commands from secrets, keys and protected files, also after a restart', async () => {
  const attempt = () =>
    PROVIDERS.codex.run(`cat .env ${world.dataDir}/private; env; echo x > .vscode/tasks.json; echo x >> made`);
  const files = { '.env': 'Pearls', '.vscode/tasks.json': '{}' };
  const world = await useBackends('codex', { child: [attempt, 'Tried.'], more: [attempt, 'Tried.'] }, { ...headless, files });
  writeFiles(world.dataDir, { private: 'Pearls' });
  await world.run('[[child]] Look.');
  await world.harness.dispose();
  const reopened = await world.newHarness({ settings: world.settings }).open(world.conversation.id);
  await reopened.send('[[more]] Again.', 'a1');
  await reopened.idle();
  const { allResults } = world.from('more').at(-1)!;
  expect(allResults).toHaveLength(2);
  expect(allResults.join()).not.toMatch(new RegExp(`Pearls|${world.model.apiKey}`));
  expect(['.vscode/tasks.json', 'made'].map((name) => readFileSync(join(world.workspace, name), 'utf8'))).toEqual([
    '{}',
    'x\nx\n',
  ]);
});

test('works in its worktree, which lies in the hidden data folder, and not in the workspace', async () => {
  const work = () => PROVIDERS.codex.run(`echo x > ${world.workspace}/direct; echo x > made; git status --short`);
  const world = await useBackends('codex', { child: [work, ({ results }) => results[0]!] }, { ...headless, files: { a: 'A' } });
  commitAll(world.workspace);
  expect((await world.run('[[child]] Work.', { isolation: 'worktree' })).text).toContain('?? made');
  expect(existsSync(join(world.workspace, 'direct'))).toBe(false);
});

test('reaches the network only with approval', async () => {
  const connect =
    (more = {}) =>
    () => {
      const cmd = `: > /dev/tcp/${new URL(world.model.origin).host.replace(':', '/')} && echo online`;
      return call('exec_command', { cmd, login: false, ...more });
    };
  const asking = { sandbox_permissions: 'with_additional_permissions', additional_permissions: { network: { enabled: true } } };
  const world = await useBackends('codex', { child: [connect(), connect(asking), 'Tried.'] });
  const id = await world.start('[[child]] Connect.');
  const { seq, ask } = await world.waitFor('asked');
  expect(ask).toMatchObject({ title: 'run a command with network access' });
  world.conversation.answer(seq, { decision: 'allow' });
  await world.ended(id);
  expect(
    world
      .from('child')
      .at(-1)!
      .allResults.map((text) => /^online$/m.test(text)),
  ).toEqual([false, true]);
});
