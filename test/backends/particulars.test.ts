// What some of the real programs share, beyond the contract.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { mayBePlanted } from '../../src/system/policy/planted';
import { writeFiles } from '../support/fixtures';
import { cut, gate, hold } from '../support/model';
import { endlessCommand, PROVIDERS, useBackends } from './providers';

const full = { settings: { permissions: 'full' } };
const headless = { host: { interactive: false } };

test.each([
  ['codex', 'codex login'],
  ['claude-code', 'ANTHROPIC_API_KEY'],
  ['dsh', 'DEEPSEEK_API_KEY in the setting'],
  ['opencode', 'api key'],
])('%s with a wrong key fails, and says what to do', async (name, advice) => {
  const world = await useBackends(name, {}, { apiKey: 'wrong' });
  expect(await world.run('Hi')).toMatchObject({ outcome: 'failed', error: expect.stringContaining(advice) });
});

describe.each(['codex', 'dsh', 'shoal'] as const)('what %s adds to a folder without a repository', (name) => {
  const { run } = PROVIDERS[name];

  test('is warned of once, by the end of its turn, and Shoal does not trust the repository', async () => {
    const world = await useBackends(name, { child: [run('mkdir .vscode; git init -q'), run('true'), 'Made.'] }, headless);
    expect(await world.run('[[child]] Work.')).toMatchObject({ text: 'Made.' });
    const warned = [expect.stringMatching(/\.vscode.* appeared while/)];
    expect(world.warnings).toEqual(warned);
    await world.harness.dispose();
    expect(world.warnings).toEqual(warned);
    // Codex's own sandbox keeps a repository from being made.
    const made = name !== 'codex';
    expect([existsSync(join(world.workspace, '.git')), await mayBePlanted(world.harness.host, world.workspace)]).toEqual([
      made,
      made,
    ]);
  });

  test('leaves no doubt about a later repository when it is nothing protected', async () => {
    const world = await useBackends(name, { child: [[run('sleep 0.3; touch plain'), run('sleep 1')], 'Made.'] }, headless);
    expect(await world.run('[[child]] Work.')).toMatchObject({ text: 'Made.' });
    await world.harness.dispose();
    expect([world.warnings, await mayBePlanted(world.harness.host, world.workspace)]).toEqual([[], false]);
  });
});

test.each([
  ['codex', 'codex login'],
  ['claude-code', 'Log in with "claude"'],
  ['dsh', 'DEEPSEEK_API_KEY in the setting'],
])('%s without a login fails, and says what to do', async (name, advice) => {
  const world = await useBackends(name, {}, { apiKey: '' });
  writeFiles(world.peersHome, { '.codex/config.toml': 'features.plugins = false' });
  expect(await world.run('Hi')).toMatchObject({ outcome: 'failed', error: expect.stringContaining(advice) });
});

test.each(['codex', 'claude-code', 'shoal'] as const)('%s loses its wider rights in the middle of a turn', async (name) => {
  const command = endlessCommand();
  let narrowed = 0;
  const attempt = () => [PROVIDERS[name].run('echo x > late'), 'Tried.'][narrowed++ - 1]!;
  const world = await useBackends(name, { child: () => (narrowed ? attempt() : PROVIDERS[name].run(command.text)) }, full);
  const id = await world.start('[[child]] Work.');
  await expect.poll(command.isRunning).toBe(true);
  narrowed = 1;
  world.conversation.setPreset('read-only');
  expect(await world.ended(id)).toMatchObject({ outcome: 'done', text: 'Tried.' });
  expect([command.isRunning(), existsSync(join(world.workspace, 'late'))]).toEqual([false, false]);
});

test.each(['codex', 'claude-code', 'shoal'] as const)(
  '%s keeps a message that was waiting when it was interrupted',
  async (name) => {
    const command = endlessCommand();
    const world = await useBackends(
      name,
      { child: [PROVIDERS[name].run(command.text), 'Went on.'], more: ['Back again.'] },
      full,
    );
    const id = await world.start('[[child]] Count the kelp.');
    await expect.poll(command.isRunning, { timeout: 60_000 }).toBe(true);
    await world.conversation.send('Use tabs.', id);
    await expect.poll(() => world.eventsOf('delivered')).toHaveLength(2);
    world.conversation.interrupt(id);
    expect(await world.ended(id)).toMatchObject({ outcome: 'stopped', text: '' });
    await world.conversation.send('[[more]] Go on.', id);
    expect(await world.ended(id)).toMatchObject({ outcome: 'done', text: 'Back again.' });
    const sent = world.from('more')[0]!.raw.toString();
    expect(['Count the kelp.', 'Use tabs.'].map((text) => sent.split(text).length - 1)).toEqual([1, 1]);
  },
);

test.each(['codex', 'claude-code', 'dsh'])('%s does not repeat the text of a reply that it tried again', async (name) => {
  let tries = 0;
  const heard = gate();
  const world = await useBackends(name, {
    child: () => (tries++ === 0 ? ['The whole', hold(heard), cut()] : 'The whole answer.'),
  });
  world.conversation.subscribe((event) => event.type === 'delta' && event.channel === 'text' && heard.open());
  expect(await world.run('[[child]] Answer.')).toMatchObject({ outcome: 'done', text: 'The whole answer.' });
});
