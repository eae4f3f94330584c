import { expect, test } from 'vitest';
import { isBusy } from '../../src/protocol/tree';
import { useHarness } from '../support/harness';
import { byTag, call, gate, hold, type ModelRequest, silence } from '../support/model';
import { child, CONTROL, labelled, occurrences, probe, statuses } from './support';

test('the control tools are off until they are switched on', async () => {
  const { conversation, model } = await useHarness(() => 'Hello.');
  await conversation.run('Hi.');
  expect(model.requests[0]!.tools.filter((name) => ['send_message', 'interrupt_agent', 'list_agents'].includes(name))).toEqual(
    [],
  );
});

/** The lead starts A, and passes a correction on when it is asked to. */
async function useCorrection(A: Parameters<typeof byTag>[0][string]) {
  const relay = [call('send_message', { agent_id: 'a1', message: 'Use tabs.' }), 'Sent.'];
  const world = await useHarness(byTag({ lead: [child('A'), 'Waiting.'], relay, A }), { settings: CONTROL });
  const correct = async (by: string) => {
    await (by === 'the user' ? world.conversation.send('Use tabs.', 'a1') : world.conversation.send('[[relay]] Correct it.'));
    await world.waitFor('message', ({ agent, text }) => agent === 'a1' && text === 'Use tabs.');
  };
  const leadKnows = () => world.model.requests.findLast(({ tag }) => tag !== 'A')!.text;
  return { ...world, correct, leadKnows };
}

test.each(['the user', 'send_message'])("a correction by %s reaches a busy child's next request once", async (by) => {
  const typed = gate();
  const { conversation, model, correct, leadKnows } = await useCorrection(({ step }: ModelRequest) =>
    step < 10 ? [...(step === 1 ? [hold(typed)] : []), call('job_list')] : 'a',
  );
  const answer = conversation.run('Go.');
  await model.waitFor((request) => request.tag === 'A' && request.step === 1);
  await correct(by);
  typed.open();
  await answer;
  expect(model.from('A').map(({ news }) => occurrences(news, 'Use tabs.'))).toEqual([0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0]);
  expect(occurrences(leadKnows(), 'The user wrote to subagent a1 (A): Use tabs.')).toBe(by === 'the user' ? 1 : 0);
});

test.each(['the user', 'send_message'])('a correction by %s as a child writes its last words is answered first', async (by) => {
  const typed = gate();
  const { conversation, model, correct, leadKnows } = await useCorrection([['Done', hold(typed), '.'], 'Done with tabs.']);
  const answer = conversation.run('Go.');
  await model.waitFor('A');
  await correct(by);
  typed.open();
  await answer;
  expect(model.from('A').map(({ news }) => occurrences(news, 'Use tabs.'))).toEqual([0, 1]);
  expect([occurrences(leadKnows(), 'Done with tabs.'), occurrences(leadKnows(), 'is done.')]).toEqual([1, 1]);
});

test('send_message goes down and up, and only within the family', async () => {
  const asked = gate();
  const send = (agent_id: string, message: string) => call('send_message', { agent_id, message });
  const { conversation, model, waitFor } = await useHarness(
    byTag({
      lead: ({ step, news }) => {
        if (step === 0) return [child('A'), child('B')];
        return news.includes('Which one?') ? [send('a1', 'The blue one.'), call('list_agents')] : 'Waiting.';
      },
      A: async ({ step, news }) => {
        if (step === 0)
          return (await asked, [send('lead', 'Which one?'), send('a2', 'Psst.'), call('interrupt_agent', { agent_id: 'lead' })]);
        return news.includes('The blue one.') ? 'Took blue.' : 'I asked.';
      },
      B: ['b'],
    }),
    { settings: CONTROL },
  );
  const answer = conversation.run('Go.');
  await Promise.all([waitFor('turn-end', ({ agent }) => agent === 'lead'), waitFor('ended', ({ agent }) => agent === 'a2')]);
  asked.open();
  await answer;
  expect(model.from('A')[1]!.results).toEqual([
    'sent to lead',
    expect.stringContaining('not one of your subagents'),
    expect.stringContaining('not one of your subagents'),
  ]);
  expect(occurrences(model.from('A').at(-1)!.text, '<message from="lead">\nThe blue one.')).toBe(1);
  const lead = model.from('lead').at(-1)!.text;
  expect(lead).toMatch(/a1 \[\w+\] A\na2 \[done\] B/);
  expect(lead).toContain('Took blue.');
  expect(model.from('B')).toHaveLength(1);
});

test.each(['interrupt', 'stop'] as const)(
  'writing to the lead or interrupting it spares the children, and one can go on after its %s',
  async (how) => {
    const finish = gate();
    const { conversation, model, waitFor } = await useHarness(
      byTag({
        lead: [[child('A'), child('B'), child('C')], 'Waiting.'],
        aside: [silence(), 'Seen.', 'Seen again.'].map((reply, k) => (k === 0 ? ['Well', reply] : reply)),
        A: [[hold(finish), 'a']],
        B: [['Half of b', silence()], 'All of b.'],
        C: [[hold(finish), 'c']],
      }),
    );
    await conversation.send('Go.');
    await waitFor('turn-end');
    await conversation.send('[[aside]] How is it going?');
    await expect
      .poll(() => [conversation.activity('lead')?.text, conversation.activity('a2')?.text])
      .toEqual(['Well', 'Half of b']);
    expect(conversation.interrupt().map(({ label }) => label)).toEqual(['A', 'B', 'C']);
    conversation[how]('a2');
    await waitFor('ended', ({ agent }) => agent === 'a2');
    await model.from('B')[0]!.over;
    expect(statuses(conversation)).toEqual({ Lead: 'idle', A: 'running', B: 'stopped', C: 'running' });

    finish.open();
    await conversation.idle();
    expect(model.from('aside')[1]!.news).toMatch(/a2 \(B\) was stopped by the user[^]*Half of b/);
    await conversation.send('Go on.', 'a2');
    await conversation.idle();
    expect(model.from('aside')[2]!.news).toContain('All of b.');
  },
);

test('stopping a subtree ends its agents and jobs, wakes nobody inside it, and a resumed grandchild answers its own parent', async () => {
  const job = probe();
  const { conversation, model, waitFor } = await useHarness(
    byTag({
      lead: [child('A'), 'Waiting.', 'It was stopped.', 'Merged.'],
      A: [child('G'), 'Waiting for G.', 'A has G.'],
      G: [call('probe', { name: 'server', hold: true, background: true }), silence()],
      again: ['g'],
    }),
    { plugins: job.plugins },
  );
  await conversation.send('Go.');
  await Promise.all([
    model.waitFor(({ tag, step }) => tag === 'G' && step === 1),
    ...['lead', 'a1'].map((id) => waitFor('turn-end', ({ agent }) => agent === id)),
  ]);
  conversation.stop('a1');
  await conversation.idle();
  expect(statuses(conversation)).toEqual({ Lead: 'idle', A: 'stopped', G: 'stopped' });
  expect(conversation.jobs.get('j1').status).toBe('stopped');
  expect([model.from('A').length, model.from('G').length]).toEqual([2, 2]);
  await expect.poll(() => model.from('G')[1]!.closedAt).toBeDefined();
  expect(conversation.result()!.text).toBe('It was stopped.');

  await conversation.send('[[again]] Finish.', labelled(conversation, 'G').id);
  await conversation.idle();
  const toA = model.requests.find(({ news }) => news.includes('a2 (G) is done'))!;
  expect(toA.text).toContain('You are subagent a1');
});

test('stopping everything makes no further request, and loses no notice', async () => {
  const { conversation, model, waitFor } = await useHarness(
    byTag({ lead: [[child('A'), child('B')], 'Waiting.', 'Seen.'], A: [silence()], B: ['b'] }),
  );
  await conversation.send('Go.');
  await Promise.all([waitFor('turn-end', ({ agent }) => agent === 'lead'), waitFor('ended'), model.waitFor('A')]);
  conversation.stop();
  await conversation.idle();
  expect(isBusy(conversation.state)).toBe(false);
  expect(model.from('lead')).toHaveLength(2);
  await conversation.run('And now?');
  expect(occurrences(model.requests.at(-1)!.text, '<notice>')).toBe(2);
});

test('interrupting a parent stops the child that it waits for', async () => {
  const { conversation, model, eventsOf } = await useHarness(
    byTag({ lead: [child('A', { run_in_background: false })], A: [silence()] }),
  );
  const answer = conversation.run('Go.');
  await model.waitFor('A');
  conversation.interrupt();
  expect((await answer).outcome).toBe('stopped');
  expect(eventsOf('result')[0]!.text).toContain('a1 was stopped by the user');
});

test('the user moves a foreground child to the background, where it outlives an interrupt', async () => {
  const finish = gate();
  const { conversation, model } = await useHarness(
    byTag({
      lead: [child('A', { run_in_background: false }), ['Meanwhile', silence()], 'Merged.'],
      A: [[hold(finish), 'Result A']],
    }),
  );
  const answer = conversation.run('Go.');
  await model.waitFor('A');
  conversation.jobs.move(conversation.agent('a1').call!);
  await expect.poll(() => conversation.activity('lead')?.text).toBe('Meanwhile');
  expect(model.from('lead')[1]!.results[0]).toMatch(/^started background subagent job j1/);
  conversation.interrupt();
  finish.open();
  expect((await answer).text).toBe('Merged.');
  expect(occurrences(model.from('lead')[2]!.text, 'Result A')).toBe(1);
});

test('interrupt_agent ends one turn, and lists what still runs below it', async () => {
  const busy = gate();
  const { conversation, model, waitFor } = await useHarness(
    byTag({
      lead: [child('A'), [hold(busy), call('interrupt_agent', { agent_id: 'a1' })], 'Waiting.'],
      A: [child('G'), silence()],
      G: [silence()],
    }),
    { settings: CONTROL },
  );
  await conversation.send('Go.');
  await Promise.all([model.waitFor('G'), model.waitFor(({ tag, step }) => tag === 'A' && step === 1)]);
  busy.open();
  await Promise.all(['lead', 'a1'].map((id) => waitFor('turn-end', ({ agent }) => agent === id)));
  expect(model.from('lead')[2]!.results).toEqual(['interrupted a1; still running below it: a2']);
  expect(statuses(conversation)).toEqual({ Lead: 'idle', A: 'idle', G: 'running' });
});
