import { expect, test } from 'vitest';
import { useHarness } from '../support/harness';
import { byTag, call, gate, hold, silence } from '../support/model';
import { child, CONTROL, occurrences, probe } from './support';

const ONE_SHOT = { 'subagent.backgroundMode': 'one-shot' };
const background = { run_in_background: true };

test('jobs started together wake the lead once', async () => {
  const idle = gate();
  const { conversation, model, waitFor } = await useHarness(
    byTag({
      lead: [
        [child('A', background), child('F', background, 'subagent_fork'), call('job_list')],
        'Waiting.',
        call('send_message', { agent_id: 'a1', message: 'More.' }),
        'Merged.',
      ],
      A: [[hold(idle), 'Result A']],
      F: [[hold(idle), 'Result F']],
    }),
    { settings: { ...ONE_SHOT, ...CONTROL } },
  );
  const answer = conversation.run('Go.');
  await waitFor('turn-end');
  idle.open();
  await answer;
  const [, started, woken, last] = model.from('lead');
  expect(started!.results.slice(0, 2)).toEqual(['started background subagent job j1', 'started background subagent job j2']);
  expect(woken!.news).toMatch(/Job j1 \(A\) is done\.\nResult A/);
  expect(woken!.news).toMatch(/Job j2 \(F\) is done\.\nResult F/);
  expect(last!.results[0]).toContain('one-shot');
});

test('a result that job_output handed over does not come again as a notice', async () => {
  const waiting = gate();
  const { conversation, model, waitFor } = await useHarness(
    byTag({
      lead: [child('A', background), call('job_output', { job_id: 'j1', wait: true }), 'Done.'],
      A: [[hold(waiting), 'Result A']],
    }),
    { settings: ONE_SHOT },
  );
  const answer = conversation.run('Go.');
  await waitFor('begin');
  waiting.open();
  await answer;
  expect(model.from('lead')).toHaveLength(3);
  expect(model.from('lead')[2]!.results[0]).toMatch(/^Result A[^]*\[status: done\]$/);
  expect(occurrences(model.from('lead')[2]!.text, 'Result A')).toBe(1);
});

test('job_output gives only new output, job_list the states, and job_kill stops the child', async () => {
  const asked = gate();
  const output = call('job_output', { job_id: 'j1', wait: true, timeout_ms: 1 });
  const { conversation, model } = await useHarness(
    byTag({
      lead: [
        child('A', background),
        [hold(asked), output],
        output,
        call('job_kill', { job_id: 'j1' }),
        [call('job_list'), call('job_output', { job_id: 'a1' })],
        'Done.',
      ],
      A: [['Looking.', call('job_kill', { job_id: 'j1' })], () => (asked.open(), silence())],
    }),
    { settings: ONE_SHOT },
  );
  await conversation.run('Go.');
  expect(model.from('lead').at(-1)!.allResults.slice(1)).toEqual([
    '[a1] Looking.\n[a1] job_kill j1\n[status: running]',
    '(no new output)\n[status: running]',
    expect.stringMatching(/a1 was stopped by lead[^]*\[status: stopped\]$/),
    'j1 [stopped] A',
    expect.stringContaining('a subagent, not a job'),
  ]);
  expect(model.from('A')[1]!.results[0]).toContain('belongs to another agent');
});

test('a job that cannot start is an error at once', async () => {
  const { conversation, model } = await useHarness(byTag({ lead: [child('A', { ...background, agent: 'ghost' }), 'Done.'] }), {
    settings: ONE_SHOT,
  });
  await conversation.run('Go.');
  expect(model.requests[1]!.results[0]).toMatch(/^Error: There is no agent "ghost"/);
  expect(conversation.state.jobs.size).toBe(0);
});

test('a background command holds up nothing, and its end wakes the lead but not an ended child', async () => {
  const server = probe();
  const serve = (name: string) => call('probe', { name, hold: true, background: true });
  const { conversation, model, waitFor } = await useHarness(
    byTag({
      lead: [[serve('mine'), child('A', { run_in_background: false })], 'Started.', 'It ended.'],
      A: [serve('theirs'), 'a'],
    }),
    { plugins: server.plugins },
  );
  expect((await conversation.run('Go.')).text).toBe('Started.');
  server.release.open();
  await waitFor('ended', ({ text }) => text === 'It ended.');
  expect(model.from('A')).toHaveLength(2);
});

test('the user runs a tool as a job, and the lead hears of its result', async () => {
  const { conversation, model } = await useHarness(byTag({ lead: ['It worked.'], F: ['Result F'] }));
  expect(await conversation.runTool('subagent_fork', { description: 'F', prompt: '[[F]] Work.' }, 'By hand')).toBe('j1');
  await conversation.idle();
  expect(conversation.state.title).toBe('By hand');
  expect(model.requests.at(-1)!.news).toMatch(/The user started subagent_fork as job j1[^]*Result F/);
});
