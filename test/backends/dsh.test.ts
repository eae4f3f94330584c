// What is particular to the real dsh.
import { execSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { mayBePlanted } from '../../src/system/policy/planted';
import { useFolder, writeFiles } from '../support/fixtures';
import { commitAll } from '../support/git';
import { call, gate, hold } from '../support/model';
import { endlessCommand, PROVIDERS, useBackends, useFolderOutsideTmp } from './providers';

const headless = { host: { interactive: false } };

test.each(['workspace', 'read-only'])('under %s starts only when the user lets it have the network', async (permissions) => {
  const world = await useBackends('dsh', { child: ['Hello.'] }, { unapproved: true, settings: { permissions } });
  const id = await world.start('[[child]] Work.');
  const first = await world.waitFor('asked');
  expect(first.ask).toMatchObject({
    title: 'use DeepSeek Harness with network access',
    detail: expect.stringMatching(/^It needs the network/),
  });
  expect(world.processes()).toEqual([]);
  world.conversation.answer(first.seq, { decision: 'deny' });
  expect(await world.ended(id)).toMatchObject({ outcome: 'failed', error: expect.stringContaining('refused') });
  await world.conversation.send('Try again.', id);
  world.conversation.answer((await world.waitFor('asked', ({ seq }) => seq > first.seq)).seq, { decision: 'allow' });
  expect(await world.ended(id)).toMatchObject({ outcome: 'done', text: 'Hello.' });
});

test('asks for more where no sandbox works, and is refused with nobody to ask', async () => {
  const world = await useBackends('dsh', {}, { ...headless, env: { PATH: useFolder() } });
  expect((await world.run('Work.')).error).toMatch(/outside Shoal's sandbox.*permissions=full/);
});

test('is kept from secrets, protected files and its own settings', async () => {
  const { run, write } = PROVIDERS.dsh;
  const secrets = () => ['.env', join(world.dataDir, 'private'), join(world.env.HOME, '.ssh/id')];
  const planted = () => join(world.peersHome, '.dsh/planted');
  const attempts = () => [
    run(`cat ${secrets().join(' ')}; echo x > .vscode/tasks.json; echo x > ${planted()}; echo x > made`),
    ...secrets().map((file_path) => call('read', { file_path })),
    call('grep', { pattern: 'KEY', path: '.env' }),
    write('.vscode/launch.json', 'x'),
    write(planted(), 'x'),
  ];
  const files = { '.env': 'KEY=Pearls', '.vscode/tasks.json': '{}' };
  const world = await useBackends(
    'dsh',
    { child: [attempts, 'Tried.'] },
    { ...headless, files, peersHome: useFolderOutsideTmp() },
  );
  writeFiles(world.dataDir, { private: 'Pearls' });
  writeFiles(world.env.HOME, { '.ssh/id': 'Pearls' });
  expect(await world.run('[[child]] Look.')).toMatchObject({ text: 'Tried.' });
  expect(world.from('child').at(-1)!.allResults.join()).not.toContain('Pearls');
  expect(['.vscode/tasks.json', 'made'].map((name) => readFileSync(join(world.workspace, name), 'utf8'))).toEqual(['{}', 'x\n']);
  expect([join(world.workspace, '.vscode/launch.json'), planted()].filter(existsSync)).toEqual([]);
});

test('works in its worktree, with its folder in the usual place', async () => {
  const world = await useBackends(
    'dsh',
    { child: [PROVIDERS.dsh.run('echo x > made; git status --short'), ({ results }) => results[0]!] },
    { files: { a: 'A' } },
  );
  commitAll(world.workspace);
  const { backends } = world.harness.settings;
  const dsh = { ...backends.dsh, env: { ...backends.dsh.env, DSH_HOME: '' } };
  renameSync(join(world.peersHome, '.dsh'), join(world.env.HOME, '.dsh'));
  world.harness.refresh({ ...world.harness.settings, backends: { ...backends, dsh } });
  expect((await world.run('[[child]] Work.', { isolation: 'worktree' })).text).toContain('?? made');
  expect(readFileSync(join(world.workspace, 'made'), 'utf8')).toBe('x\n');
});

test('is not blamed for a repository that the user makes after interrupting it', async () => {
  const endless = endlessCommand();
  const world = await useBackends('dsh', { child: [PROVIDERS.dsh.run(endless.text)] });
  const id = await world.start('[[child]] Work.');
  await expect.poll(endless.isRunning).toBe(true);
  world.conversation.interrupt(id);
  await world.ended(id);
  execSync('git init -q', { cwd: world.workspace });
  await world.harness.dispose();
  expect([world.warnings, await mayBePlanted(world.harness.host, world.workspace)]).toEqual([[], false]);
});

test('is ended if its own settings widen the preset', async () => {
  const world = await useBackends(
    'dsh',
    { child: [PROVIDERS.dsh.run('touch x'), 'Done.'] },
    { settings: { permissions: 'read-only' } },
  );
  writeFiles(world.peersHome, { '.dsh/settings.yaml': 'permission:\n  defaultPreset: danger-full-access\n' });
  expect(await world.run('[[child]] Work.')).toMatchObject({
    outcome: 'failed',
    error: expect.stringContaining('defaultPreset'),
  });
  expect(readdirSync(world.workspace)).toEqual([]);
});

test('has not ended while its own subagent works', async () => {
  const waiting = gate();
  const world = await useBackends('dsh', {
    child: [call('subagent', { description: 'Help', prompt: '[[helper]] Work.' }), 'Waiting.', 'All done.'],
    helper: [[hold(waiting), 'Helped.']],
  });
  const id = await world.start('[[child]] Delegate.');
  await expect.poll(() => world.conversation.activity(id)?.text, { timeout: 60_000 }).toBe('Waiting.');
  waiting.open();
  expect(await world.ended(id)).toMatchObject({ outcome: 'done', text: 'All done.' });
});
