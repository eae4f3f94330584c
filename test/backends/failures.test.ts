// Every adapter against a program that misbehaves. All five run side by side, with a healthy sibling.
import { expect, test } from 'vitest';
import { useFake } from '../external/fake';
import { useHarness } from '../support/harness';
import { byTag } from '../support/model';
import { CLAUDE_SDK } from './peers';

async function startAll(fault: string, change = {}) {
  const fakes = {
    acp: useFake('acp', fault),
    shoal: useFake('acp', fault),
    codex: useFake('codex', fault),
    dsh: useFake('dsh', fault),
    'claude-code': useFake('claude', fault),
  };
  const program = (name: keyof typeof fakes) => ({ ...fakes[name].program, ...change });
  const backends = {
    shoal: program('shoal'),
    codex: program('codex'),
    dsh: program('dsh'),
    'claude-code': { ...program('claude-code'), sdk: CLAUDE_SDK },
  };
  const { conversation } = await useHarness(byTag({ sibling: ['Healthy.'] }), {
    // In a sandbox, the fake dsh could not write its log.
    settings: { permissions: 'full', backends, acpAgents: { acp: program('acp') } },
  });
  const names = Object.keys(fakes);
  const ids: string[] = [];
  for (const agent of names) ids.push((await conversation.start({ label: agent, agent, prompt: 'Work.' })).id);
  const sibling = await conversation.start({ label: 'Sibling', prompt: '[[sibling]] Work.' });

  async function expectAll(end: object) {
    await conversation.idle();
    expect(Object.fromEntries(ids.map((id, k) => [names[k], conversation.result(id)]))).toMatchObject(
      Object.fromEntries(names.map((name) => [name, end])),
    );
    expect(conversation.result(sibling.id)).toMatchObject({ outcome: 'done' });
  }
  return { conversation, ids, expectAll, alive: () => Object.values(fakes).flatMap((fake) => fake.alive()) };
}

test.each(['slow', 'chatty'])('a program that is %s works all the same', async (fault) => {
  const { expectAll, conversation, alive } = await startAll(fault);
  await expectAll({ outcome: 'done', text: 'Partial work. All \u2028done.' });
  await conversation.close();
  expect(alive()).toEqual([]);
});

test.each([
  ['silent', /did not answer within 30 s of starting\. Check .*\nIt printed: Welcome to the reef/, ''],
  ['refuses', /No licence here/, ''],
  ['dies', /exited with code 7\. Check .*\nIt printed: Out of kelp/, 'Partial work. '],
  ['floods', /prints text that is not part of its protocol\. Check /, 'Partial work. '],
])('a program that is set to "%s" fails with the cause, and leaves no process', async (fault, cause, text) => {
  const { expectAll, alive } = await startAll(fault);
  await expectAll({ outcome: 'failed', error: expect.stringMatching(cause), text });
  expect(alive()).toEqual([]);
});

test('a program that ignores a cancel and SIGTERM is killed', async () => {
  const { conversation, ids, expectAll, alive } = await startAll('deaf');
  await expect.poll(() => ids.map((id) => conversation.activity(id)?.text)).toEqual(ids.map(() => 'Partial work. '));
  for (const id of ids) conversation.interrupt(id);
  await expectAll({ outcome: 'stopped', text: 'Partial work. ' });
  expect(alive()).toEqual([]);
});

test('a program that exits at once says so', async () => {
  const { expectAll } = await startAll('none', { args: ['/nowhere/agent.js'] });
  await expectAll({ outcome: 'failed', error: expect.stringMatching(/exited with code 1[^]*MODULE_NOT_FOUND/) });
});

test.each(['shoal', 'codex', 'dsh', 'claude-code'])('a missing %s is refused, with the setting to change', async (agent) => {
  const { conversation } = await useHarness(() => '', { settings: { [`backends.${agent}.command`]: '/nowhere/agent' } });
  await expect(conversation.start({ label: '', agent, prompt: 'Work.' })).rejects.toThrow(`backends.${agent}.command`);
});
