import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { parseSettings } from '../../src/protocol/settings';
import { useHarness, type SetupOptions } from '../support/harness';
import { byTag, call, silence } from '../support/model';
import { useFake } from './fake';

const ANSWER = 'Partial work. All \u2028done.';

async function useAgent(fault?: string, options: SetupOptions = {}) {
  const fake = useFake('acp', fault);
  const settings = [{ acpAgents: { fake: fake.program } }, options.settings ?? []].flat();
  const world = await useHarness(() => silence(), { ...options, settings });
  const { conversation } = world;
  const start = async (prompt = 'Count the kelp.') => (await conversation.start({ label: 'Fake', agent: 'fake', prompt })).id;
  const ended = (id = 'a1') => conversation.idle().then(() => conversation.result(id)!);
  const tell = (text: string) => conversation.send(text, 'a1').then(() => ended());
  return { ...world, fake, start, ended, tell };
}

function useFakeClock(toFake: NonNullable<Parameters<typeof vi.useFakeTimers>[0]>['toFake'] = ['setTimeout', 'clearTimeout']) {
  vi.useFakeTimers({ toFake, shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());
}

describe('an idle child', () => {
  test('keeps its process for a follow-up, gives it up after a minute, and is then resumed', async () => {
    useFakeClock();
    const { fake, start, ended, tell } = await useAgent();
    await ended(await start());
    await tell('Again.');
    expect(fake.heard('start')).toHaveLength(1);
    vi.advanceTimersByTime(60_000);
    await expect.poll(fake.alive).toEqual([]);
    expect(await tell('Once more.')).toMatchObject({ outcome: 'done', text: ANSWER });
    expect(fake.heard('session/load')).toHaveLength(1);
    expect(fake.prompts().at(-1)).toBe('Once more.');
  });

  test('that cannot be resumed keeps it for half an hour, and then gets a recap', async () => {
    useFakeClock();
    const { fake, start, ended, tell } = await useAgent('forgetful');
    await ended(await start());
    vi.advanceTimersByTime(120_000);
    await tell('Again.');
    expect(fake.heard('start')).toHaveLength(1);
    vi.advanceTimersByTime(30 * 60_000);
    await tell('Once more.');
    expect(fake.prompts().at(-1)).toMatch(/told: Count the kelp\.\nYou said: Partial work[^]*told: Again\.[^]*Once more\.$/);
  });

  test('gets a recap when its session is gone', async () => {
    const { fake, start, ended, harness, conversation, newHarness } = await useAgent('amnesiac');
    await ended(await start());
    await harness.dispose();
    const reopened = await newHarness().open(conversation.id);
    await reopened.send('Again.', 'a1');
    await reopened.idle();
    expect(reopened.result('a1')).toMatchObject({ outcome: 'done' });
    expect(fake.prompts().at(-1)).toContain('Count the kelp.');
  });

  test('is one of at most four', async () => {
    const { fake, start, ended } = await useAgent();
    for (let k = 0; k < 12; k++) await start();
    await ended();
    expect(fake.heard('start')).toHaveLength(12);
    await expect.poll(() => fake.alive().length).toBe(2 * 4);
  });

  test.each(['the rights narrow', 'its setting is removed', 'its parent is stopped'])(
    'loses its process when %s',
    async (cause) => {
      const { fake, start, ended, harness, conversation } = await useAgent();
      await ended(await start());
      expect(fake.alive()).toHaveLength(2);
      if (cause === 'the rights narrow') conversation.setPreset('read-only');
      else if (cause === 'its setting is removed') harness.refresh(parseSettings());
      else {
        await conversation.send('Work.');
        conversation.stop();
      }
      await expect.poll(fake.alive).toEqual([]);
    },
  );
});

test('a working child fails when the rights become read-only, since nothing confines it', async () => {
  const { fake, start, ended, conversation } = await useAgent('hangs');
  await start();
  await expect.poll(fake.prompts).toHaveLength(1);
  conversation.setPreset('read-only');
  expect(await ended()).toMatchObject({ outcome: 'failed', error: expect.stringContaining('read-only') });
  expect(fake.alive()).toEqual([]);
});

test('what a child wrote before it was broken off is not glued to its answer', async () => {
  const { start, ended, conversation, harness, fake } = await useAgent('hangs', { settings: { permissions: 'full' } });
  await start();
  await expect.poll(() => conversation.activity('a1')?.text).toBe('Partial work. ');
  harness.refresh(parseSettings({ acpAgents: { fake: useFake('acp').program }, permissions: 'workspace' }));
  expect(await ended()).toMatchObject({ outcome: 'done', text: ANSWER });
  expect(fake.alive()).toEqual([]);
});

test('a child that ignores an interrupt and SIGTERM is killed', async () => {
  useFakeClock();
  const { fake, start, ended, conversation } = await useAgent('deaf');
  await start();
  await expect.poll(fake.prompts).toHaveLength(1);
  conversation.interrupt('a1');
  await expect.poll(() => fake.heard('session/cancel')).toHaveLength(1);
  vi.advanceTimersByTime(3000);
  expect(await ended()).toMatchObject({ outcome: 'stopped' });
  expect(fake.alive()).toEqual([]);
});

test('a child that falls silent shows as stalled, and then fails', async () => {
  useFakeClock(['Date', 'setInterval', 'clearInterval']);
  const { fake, start, ended, conversation } = await useAgent('hangs', { settings: { stallSeconds: 100 } });
  await start();
  await expect.poll(() => conversation.activity('a1')?.text).toBe('Partial work. ');
  vi.advanceTimersByTime(102_000);
  expect(conversation.activity('a1')?.note).toBe('stalled');
  vi.advanceTimersByTime(400_000);
  expect(await ended()).toMatchObject({
    outcome: 'failed',
    error: expect.stringContaining('has said nothing'),
    text: 'Partial work. ',
  });
  expect(fake.alive()).toEqual([]);
});

test('a stop during the handshake does not wait for it, and the brief is not lost', async () => {
  const { fake, start, ended, tell, conversation } = await useAgent('silent at first');
  await start();
  await expect.poll(fake.alive).toHaveLength(2);
  conversation.stop('a1');
  expect(await ended()).toMatchObject({ outcome: 'stopped' });
  expect(fake.alive()).toEqual([]);
  await tell('Go on.');
  expect(fake.prompts()).toEqual(['Count the kelp.\n\nGo on.']);
});

test('a message that the program died on is sent again, and no other', async () => {
  const { fake, start, ended, tell } = await useAgent('chokes');
  await ended(await start());
  expect(await tell('Use tabs.')).toMatchObject({ outcome: 'failed' });
  expect(await tell('Go on.')).toMatchObject({ outcome: 'done' });
  expect(fake.prompts()).toEqual(['Count the kelp.', 'Use tabs.', 'Use tabs.\n\nGo on.']);
});

test("a child gets its own variables and none of Shoal's keys", async () => {
  const settings = { models: { other: { model: 'm', baseUrl: 'http://127.0.0.1:9/v1', keyVariable: 'ODD_NAME' } } };
  const { fake, start, ended, model } = await useAgent('none', {
    settings,
    env: { ODD_NAME: 'hidden', OPENAI_API_KEY: 'hidden', PLAIN: 'kept' },
  });
  await ended(await start());
  const [{ env }] = fake.heard('start');
  expect(env).toMatchObject({ PLAIN: 'kept', FAKE_LOG: expect.any(String) });
  expect(JSON.stringify([env, fake.heard('session/new')])).not.toMatch(new RegExp(`hidden|${model.apiKey}`));
});

test('Codex gets the variables that hold its own key', async () => {
  const fake = useFake('codex');
  const env = { OPENAI_API_KEY: 'its own', OPENAI_GATEWAY_KEY: 'hidden', ANTHROPIC_API_KEY: 'hidden' };
  const models = { other: { model: 'm', baseUrl: 'http://127.0.0.1:9/v1', keyVariable: 'OPENAI_GATEWAY_KEY' } };
  const { conversation } = await useHarness(() => '', { settings: { 'backends.codex': fake.program, models }, env });
  await conversation.start({ label: 'Codex', agent: 'codex', prompt: 'Work.' });
  await conversation.idle();
  expect(Object.keys(fake.heard('start')[0].env).filter((name) => name.endsWith('_KEY'))).toEqual(['OPENAI_API_KEY']);
});

test('a Codex that ignores the permission profile is given no work', async () => {
  const fake = useFake('codex', 'old');
  const { conversation } = await useHarness(() => '', { settings: { 'backends.codex': fake.program } });
  await conversation.start({ label: 'Codex', agent: 'codex', prompt: 'Work.' });
  await conversation.idle();
  expect(conversation.result('a1')).toMatchObject({ outcome: 'failed', error: expect.stringContaining('Update Codex') });
  expect([fake.heard('turn/start'), fake.alive()]).toEqual([[], []]);
});

describe('availability', () => {
  const missing = { command: '/nowhere/agent' };
  const backends = { codex: missing, dsh: missing, 'claude-code': { command: process.execPath } };

  test('the model hears only of what can run, and is told why the rest cannot', async () => {
    const ask = (agent: string) => call('subagent', { description: 'Try', prompt: 'Work.', agent });
    const { conversation, model } = await useHarness(
      byTag({ lead: [[ask('codex'), ask('claude-code'), ask('gone')], 'Over.'] }),
      {
        settings: { backends, acpAgents: { here: useFake('acp').program, gone: missing } },
      },
    );
    await conversation.run('Go');
    expect(model.requests[0]!.text.match(/^- (shoal|here|gone|codex|dsh|claude-code)(?=:)/gm)).toEqual(['- shoal', '- here']);
    expect(model.requests[1]!.results).toEqual([
      expect.stringContaining('backends.codex.command'),
      expect.stringContaining('Install the Claude Agent SDK'),
      expect.stringContaining('acpAgents.gone.command'),
    ]);
  });

  test('an agent with a folder of its own cannot have a worktree', async () => {
    const { conversation } = await useAgent('none', { settings: { 'acpAgents.fake.cwd': '/srv/app' } });
    await expect(conversation.start({ label: '', agent: 'fake', prompt: 'Work.', isolation: 'worktree' })).rejects.toThrow(
      'folder of its own',
    );
  });

  test('none runs in an untrusted workspace', async () => {
    const { harness } = await useAgent('none', { host: { trusted: false } });
    expect(await harness.backends()).toEqual([]);
  });

  test.each(['codex', 'Spawn', 'two words'])('an ACP agent cannot be named "%s"', (name) => {
    expect(() => parseSettings({ acpAgents: { [name]: missing } })).toThrow('a name without spaces, other than spawn');
  });
});
