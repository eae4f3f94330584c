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

test('of three approvals at once, one is allowed, one refused and one withdrawn, each by itself, and the parent sees the record', async () => {
  const { conversation, script, delegate, user, eventsOf, model } = await useAgent();
  user.answer = undefined;
  const escalate = (word: string) => call('bash', { command: `echo ${word}`, escalate: 'full' });
  const nested = delegate('Middle', [delegate('Deep', [escalate('two')])], BACKGROUND);
  await conversation.send(
    script([delegate('One', [escalate('one')], BACKGROUND), nested, delegate('Three', [escalate('three')], BACKGROUND)]),
  );
  await expect.poll(() => conversation.state.requests.size, { timeout: 20_000 }).toBe(3);
  const of = (label: string) => eventsOf('asked').find(({ agent }) => conversation.agent(agent).label === label)!;

  conversation.answer(of('Deep').seq, { decision: 'deny', text: 'Not on a Friday' });
  conversation.stop(of('Three').agent);
  await expect.poll(() => [...conversation.state.requests.keys()]).toEqual([of('One').seq]);
  conversation.answer(of('One').seq, { decision: 'allow' });
  await conversation.idle();
  expect(eventsOf('result').find(({ agent }) => agent === of('Deep').agent)?.text).toContain('Not on a Friday');
  expect(model.requests.at(-1)?.text).toContain('ran `echo one` (exit 0)');
  expect(model.requests.at(-1)?.text).toContain('no commands run; refused: echo two');
});
