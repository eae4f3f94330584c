import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { DROPPED_OUTPUT } from '../../src/protocol/context';
import { inTurn, useNotes } from '../plugins/models/support';
import { useModel } from '../support/fixtures';
import { byTag, call, fail, gate, hold, type Reply, type Script } from '../support/model';

const WINDOW = 16_000;
const summarising =
  (script: Script, summary: Reply = 'NOTES'): Script =>
  (request) =>
    request.tools.length === 0 ? summary : script(request);
const talk = (size: number) => ['t'.repeat(size), call('note')];
const times = (count: number, reply: Reply): Reply[] => Array(count).fill(reply);

/** The default model has a small window, which its profile states. */
async function useSmall(script: Script, profile: object = { contextWindow: WINDOW }) {
  const small = await useModel(script, { contextWindow: WINDOW, apiKey: null });
  const models = { small: { baseUrl: small.baseUrl, model: 'deepseek-flash', ...profile } };
  return { ...(await useNotes(() => 'Unused.', { settings: { model: 'small', models } })), model: small };
}

test('old tool output is dropped before the window fills, and the log keeps it', async () => {
  const { conversation, model, eventsOf } = await useSmall(inTurn(...times(20, call('note', { size: 6000 })), 'Done.'));
  expect((await conversation.run('Go')).text).toBe('Done.');
  expect([model.refusals.length, model.requests.length]).toEqual([0, 21]);
  const { allResults } = model.requests.at(-1)!;
  expect([allResults[0], allResults.at(-1)!.length]).toEqual([DROPPED_OUTPUT, 6000]);
  expect(eventsOf('compacted').length).toBeLessThan(6);
  expect(eventsOf('result').every(({ text }) => text.length === 6000)).toBe(true);
});

test('summaries keep the requests and the ids of live children and jobs, and are paid for', async () => {
  const over = gate();
  const start = [
    call('subagent', { description: 'Slow one', prompt: '[[child]]' }),
    call('subagent_fork', { description: 'Slow job', prompt: '[[child]]', run_in_background: true }),
  ];
  const lead = inTurn('Noted.', start, ...times(24, talk(6000)), 'Waiting.');
  const { conversation, model, eventsOf, waitFor } = await useSmall(
    summarising(byTag({ lead, child: [[hold(over), 'Result.']] })),
  );
  await conversation.run('Never touch the lock file.');
  const ended = conversation.run('Now do the work.');
  await waitFor('output', ({ text }) => text === 'Waiting.');
  const { text } = model.requests.at(-1)!;
  expect(eventsOf('compacted').filter(({ summary }) => summary).length).toBeGreaterThan(1);
  expect(text).toMatch(/Working folder[^]*Never touch the lock file[^]*Now do the work[^]*NOTES/);
  expect(text).toContain('subagent a1 (Slow one)');
  expect(text).toContain(`job ${eventsOf('job')[0]!.job} (Slow job)`);
  over.open();
  await ended;
  expect(model.refusals.length).toBe(0);
  expect(conversation.state.spent.input).toBe(model.usage.input);
});

test('a child compacts against its own window, and keeps its brief', async () => {
  const small = await useModel(summarising(inTurn(...times(15, talk(6000)), 'Result.')), { contextWindow: WINDOW, apiKey: null });
  const lead = inTurn(call('subagent', { description: 'c', prompt: 'Count the fish.', run_in_background: false }), 'Done.');
  const { conversation, eventsOf } = await useNotes(lead, {
    settings: { 'subagent.model': 'small', models: { small: { baseUrl: small.baseUrl, model: 'm', contextWindow: WINDOW } } },
  });
  await conversation.run('Go');
  expect(new Set(eventsOf('compacted').map(({ agent }) => agent))).toEqual(new Set(['a1']));
  expect(small.requests.at(-1)!.text).toMatch(/Count the fish[^]*NOTES/);
  expect([small.refusals.length, conversation.result('a1')!.text]).toEqual([0, 'Result.']);
});

test('an overflow error teaches the real window, so it comes only once', async () => {
  const { conversation, model, harness } = await useSmall(summarising(inTurn(...times(30, talk(6000)), 'Done.')), {});
  expect((await conversation.run('Go')).text).toBe('Done.');
  expect([model.refusals.length, harness.model().contextWindow]).toEqual([1, WINDOW]);
});

test.each<[string, Reply]>([
  ['OpenAI', fail(400, 'Your input exceeds the context window of this model.', { code: 'context_length_exceeded' })],
  ['llama.cpp', fail(500, 'Context size has been exceeded.')],
  ['GLM', fail(400, 'Too long', { code: '1261' })],
  ['a proxy', fail(413, 'Request entity too large')],
])('an overflow with no numbers, from %s, compacts too', async (_name, overflow) => {
  const script = inTurn(...times(6, call('note', { size: 20_000 })), overflow, 'Done.');
  const { conversation, model } = await useNotes(summarising(script));
  expect((await conversation.run('Go')).text).toBe('Done.');
  expect(model.requests.at(-1)!.raw.length).toBeLessThan(0.6 * model.requests[6]!.raw.length);
});

test('a smaller output cap is tried before compacting', async () => {
  const { conversation, model, eventsOf } = await useSmall(() => 'Done.', { maxOutput: 15_900 });
  expect((await conversation.run('Go')).text).toBe('Done.');
  expect(model.requests[0]!.body.max_tokens).toBe(WINDOW - model.requests[0]!.usage!.input);
  expect(eventsOf('compacted')).toEqual([]);
});

test('a summary request that overflows is made smaller', async () => {
  const work = inTurn(...times(3, talk(40_000)), 'Done.');
  const script: Script = (request) =>
    request.tools.length > 0 ? work(request) : request.raw.length > 40_000 ? fail(400, 'prompt is too long') : 'NOTES';
  const { conversation, eventsOf } = await useNotes(script);
  await conversation.run('Go');
  expect(await conversation.compact()).toBe(true);
  expect(eventsOf('compacted')[0]!.summary).toContain('NOTES');
});

test('a message larger than the window is cut, with the whole of it in a file', async () => {
  const { conversation, model } = await useSmall(summarising(() => 'Done.'));
  const message = `Start. ${'鱼'.repeat(60_000)} End.`;
  expect((await conversation.run(message)).text).toBe('Done.');
  const { text } = model.requests.at(-1)!;
  expect(text).toMatch(/Start\.[^]*End\./);
  expect(readFileSync(/what is missing in (\S+)/.exec(text)![1]!, 'utf8')).toContain(message);
  expect(model.refusals.length).toBe(0);
});

test('ten results of 100 KB reach a parent with a small window as extracts, with the rest in files', async () => {
  const spawn = Array.from({ length: 10 }, (_, n) => call('subagent', { description: `c${n}`, prompt: `[[child:${n}]]` }));
  const { conversation, model } = await useSmall(
    byTag({ lead: [spawn, 'Merged.'], child: ({ tag }) => tag + 'r'.repeat(100_000) }),
  );
  expect((await conversation.run('Go')).text).toBe('Merged.');
  const files = [
    ...model
      .from('lead')
      .at(-1)!
      .text.matchAll(/characters are in (\S+)/g),
  ];
  expect(files.map(([, path]) => readFileSync(path!, 'utf8').length)).toEqual(Array(10).fill(100_007));
  expect(model.refusals.length).toBe(0);
});

test('the manual command summarises, survives a restart, and falls back on extracts', async () => {
  const { conversation, model, newHarness } = await useNotes(summarising(inTurn('The fish is a perch.', 'Again.'), ''));
  expect(await conversation.compact()).toBe(false);
  await conversation.run('Name the fish.');
  expect(await conversation.compact()).toBe(true);
  await conversation.close();
  await (await newHarness().open(conversation.id)).run('More');
  const { messages, text } = model.requests.at(-1)!;
  expect(messages.map(({ role }) => role)).toEqual(['system', 'user', 'user']);
  expect(text).toMatch(/Name the fish[^]*perch/);
});

test('a window that the prompt alone overfills fails with advice', async () => {
  const { conversation } = await useNotes(() => 'Unused.', { model: { contextWindow: 300 } });
  expect((await conversation.run('Go')).error).toMatch(/too long.*larger window/);
});

test('whatever the sizes of its steps, an agent never overflows', async () => {
  const { harness, model } = await useSmall(() => '');
  const step = fc.tuple(fc.nat(20_000), fc.array(fc.nat(40_000), { minLength: 1, maxLength: 5 }));
  const property = fc.asyncProperty(fc.array(step, { maxLength: 12, size: 'max' }), async (steps) => {
    const replies = steps.map(([said, sizes]) => ['t'.repeat(said), ...sizes.map((size) => call('note', { size }))]);
    model.script = summarising(inTurn(...replies, 'Done.'), 's'.repeat(30_000));
    expect((await harness.create().run('The request.')).text).toBe('Done.');
    expect(model.requests.at(-1)!.text).toContain('The request.');
    expect(model.refusals.map(({ refusal }) => refusal)).toEqual([]);
  });
  await fc.assert(property, { seed: 7, numRuns: 20 });
});
