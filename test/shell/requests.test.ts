import { expect, test } from 'vitest';
import { statusOf } from '../../src/protocol/tree';
import { call } from '../support/model';
import { useAgent } from './support';

const BACKGROUND = { run_in_background: true };

test('only the child that asks waits, and only it gets the answer', async () => {
  const { conversation, script, delegate, user, waitFor, model, eventsOf } = await useAgent();
  user.answer = undefined;
  const question = call('ask_user', { question: 'A or B?', options: ['A', 'B', 'A'] });
  await conversation.send(script([delegate('Asker', [question], BACKGROUND), delegate('Sibling', ['Finished.'], BACKGROUND)]));
  const asked = await waitFor('asked');
  expect(asked.ask).toEqual({ kind: 'question', question: 'A or B?', options: ['A', 'B'] });
  await waitFor('ended', ({ text }) => text === 'Finished.');
  expect(statusOf(conversation.state, conversation.agent(asked.agent))).toBe('waiting');
  expect(model.from('s0')).toHaveLength(1);
  conversation.answer(asked.seq, { decision: 'allow', text: 'Neither: C' });
  await conversation.idle();
  expect(eventsOf('result').filter(({ text }) => text === 'Neither: C')).toMatchObject([{ agent: asked.agent }]);
  expect(model.requests.filter(({ text }) => text.includes('Neither: C')).map(({ tag }) => tag)).toEqual(['s0']);
});

test('with no answer, the model is told to decide', async () => {
  const dismissed = await (await useAgent()).use('ask_user', { question: 'Why?' }, 'deny');
  const alone = await (await useAgent({ host: { interactive: false } })).use('ask_user', { question: 'Why?' });
  expect([dismissed.text, alone.text]).toEqual([
    'Error: The user did not answer. Decide for yourself, and say what you assumed.',
    'Error: Nobody is there to answer. Decide for yourself, and say what you assumed.',
  ]);
});

test('a question is asked again after a restart', async () => {
  const { conversation, script, user, waitFor, harness, newHarness, model } = await useAgent();
  user.answer = undefined;
  await conversation.send(script(call('ask_user', { question: 'A or B?' })));
  await waitFor('asked');
  await harness.dispose();
  const reopened = await newHarness().open(conversation.id);
  reopened.subscribe(
    (event) => event.type === 'asked' && queueMicrotask(() => reopened.answer(event.seq, { decision: 'allow', text: 'B' })),
  );
  await reopened.resume();
  await reopened.idle();
  expect(model.requests.at(-1)?.results).toEqual(['B']);
});

test('a child, a grandchild, a workflow child and an ACP child ask at once, and each answer reaches only its asker', async () => {
  const { conversation, script, delegate, user, eventsOf, model } = await useAgent({ settings: { tools: { workflow: true } } });
  user.answer = undefined;
  const escalate = (word: string) => call('bash', { command: `echo ${word}`, escalate: 'full' });
  const workflow = {
    meta: { name: 'flow', description: 'One step' },
    script: `return agent('${script(escalate('flow'))}', { label: 'Step' })`,
  };
  await conversation.send(
    script([
      delegate('Child', [escalate('child')], BACKGROUND),
      delegate('Middle', [delegate('Deep', [escalate('deep')])], BACKGROUND),
      call('workflow', { ...workflow, ...BACKGROUND }),
      delegate('Remote', [escalate('remote')], { ...BACKGROUND, agent: 'shoal' }),
    ]),
  );
  await expect.poll(() => conversation.state.requests.size, { timeout: 40_000 }).toBe(4);
  const of = (word: string) => eventsOf('asked').find(({ ask }) => ask.kind === 'approval' && ask.detail.includes(word))!;
  expect(new Set(eventsOf('asked').map(({ agent }) => agent)).size).toBe(4);

  conversation.answer(of('deep').seq, { decision: 'deny', text: 'Not on a Friday' });
  conversation.stop(of('flow').agent);
  await expect.poll(() => new Set(conversation.state.requests.keys())).toEqual(new Set([of('child').seq, of('remote').seq]));
  for (const word of ['child', 'remote']) conversation.answer(of(word).seq, { decision: 'allow' });
  await conversation.idle();
  expect(eventsOf('result').find(({ agent }) => agent === of('deep').agent)?.text).toContain('Not on a Friday');
  for (const record of ['ran `echo child` (exit 0)', 'ran `echo remote` (exit 0)', 'no commands run; refused: echo deep']) {
    expect(model.requests.at(-1)?.text).toContain(record);
  }
});
