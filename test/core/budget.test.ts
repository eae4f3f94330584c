import { expect, test } from 'vitest';
import { useNotes } from '../plugins/models/support';
import { runCli } from '../support/cli';
import { useWorld } from '../support/harness';
import { byTag, call, type Script } from '../support/model';

const five = (tag: string) => [0, 1, 2, 3, 4].map((n) => call('subagent', { description: `c${n}`, prompt: `[[${tag}:${n}]]` }));
const host = { interactive: true };

test('a recursive fan-out stops at limits.agents, and going on loses nothing', async () => {
  const script: Script = ({ step, tag }) => (step === 0 && tag.split(':').length <= 3 ? five(tag) : 'Done.');
  const { conversation, waitFor, eventsOf } = await useNotes(script, { host });
  const ended = conversation.run('Go');
  const { seq, ask } = await waitFor('asked');
  expect(ask).toMatchObject({ cause: 'limit', message: expect.stringContaining('limits.agents') });
  await expect.poll(() => [...conversation.state.agents.values()].some(({ streaming }) => streaming)).toBe(false);
  expect(conversation.state.agents.size).toBe(101);
  conversation.answer(seq, { decision: 'allow' });
  await ended;
  expect(eventsOf('ended').filter(({ outcome }) => outcome === 'done')).toHaveLength(156);
});

test('spawn, fork, workflow and ralph draw on one count', async () => {
  const handoff = call('structured_output', { status: 'complete', summary: 'Done', evidence: ['Ran it'], nextSteps: [] });
  const lead = [
    call('subagent', { description: 'a', prompt: '[[child]]', run_in_background: false }),
    call('subagent_fork', { description: 'b', prompt: '[[child]]' }),
    call('ralph', { objective: '[[round]]' }),
    call('workflow', {
      script: "await agent('[[child]]'); return await agent('[[child]]')",
      meta: { name: 'w', description: 'w' },
    }),
    'Done.',
  ];
  const { conversation, waitFor } = await useNotes(byTag({ lead, child: ['Result.'], round: [handoff] }), {
    host,
    settings: { 'limits.agents': 4, 'tools.workflow': true },
  });
  const ended = conversation.run('Go');
  const { seq } = await waitFor('asked');
  expect(conversation.state.agents.size).toBe(5);
  conversation.answer(seq, { decision: 'allow' });
  expect([(await ended).text, conversation.state.agents.size]).toEqual(['Done.', 6]);
});

test.each([
  ['cost', 0.002, 5],
  ['tokens', 30_000, 50_000_000],
] as const)('no request starts once limits.%s is spent, and raising it goes on', async (name, low, high) => {
  const lead = [[...five('child'), call('subagent_fork', { description: 'f', prompt: '[[child]]' })], 'Merged.'];
  const script = byTag({ lead, child: ({ step }) => (step < 12 ? call('note', { size: 1000 }) : 'Result.') });
  const { conversation, harness, model, events, waitFor, eventsOf } = await useNotes(script, {
    host,
    settings: { limits: { [name]: low } },
  });
  const ended = conversation.run('Go');
  await waitFor('asked');
  await expect
    .poll(() => conversation.lead.children.map((id) => conversation.activity(id)?.note))
    .toEqual(Array(6).fill('paused'));
  let used = 0;
  for (const event of events) {
    if (event.type === 'step') expect(used).toBeLessThan(low);
    if (event.type === 'step-end') used += name === 'cost' ? event.cost! : event.usage!.input + event.usage!.output;
  }
  harness.refresh({ ...harness.settings, limits: { ...harness.settings.limits, [name]: high } });
  expect((await ended).text).toBe('Merged.');
  expect(eventsOf('asked')).toHaveLength(1);
  const { input, cached, output } = model.usage;
  expect(conversation.state.spent).toMatchObject({ input, cached, output });
  expect(conversation.state.spent.cost).toBeCloseTo(((input - cached) * 0.3 + cached * 0.006 + output * 1.2) / 1e6, 10);
  expect([...conversation.state.agents.values()].reduce((sum, { spent }) => sum + spent.input, 0)).toBe(input);
});

test('with no terminal, a limit exits 1 and --continue finishes without repeating a request', async () => {
  const world = await useWorld(byTag({ lead: [five('child'), 'Merged.'], child: ['Result.'] }));
  const limit = ['--set', 'limits.agents=3'];
  expect(await runCli(['run', ...limit, 'Go'], world)).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/limits.agents[^]*--continue/),
  });
  expect(await runCli(['run', ...limit, '--continue'], world)).toMatchObject({ code: 0, stdout: 'Merged.\n' });
  expect(world.model.requests.filter(({ tag }) => tag !== 'lead')).toHaveLength(5);
});
