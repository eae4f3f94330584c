import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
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
async function useSmall(script: Script, profile: object = { contextWindow: WINDOW }, contextWindow = WINDOW) {
  const small = await useModel(script, { contextWindow, apiKey: null });
  const models = { small: { baseUrl: small.baseUrl, model: 'deepseek-flash', ...profile } };
  return {
    ...(await useNotes(() => 'Unused.', { settings: { model: 'small', models }, host: { interactive: true } })),
    model: small,
  };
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
  ['Copilot', fail(400, 'prompt token count of 33000 exceeds the limit of 30000')],
  ['Groq', fail(400, 'Please reduce the length of the messages or completion.')],
  ['a proxy', fail(413, 'Request entity too large')],
])('an overflow as %s words it compacts too', async (_name, overflow) => {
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

test.each([WINDOW, 32_000])(
  'ten results of 100 KB reach a window of %i as extracts, and the rest can be read',
  async (window) => {
    const spawn = Array.from({ length: 10 }, (_, n) => call('subagent', { description: `c${n}`, prompt: `[[child:${n}]]` }));
    const report = Array.from({ length: 1000 }, (_, n) => `finding ${n + 1} `.padEnd(99, 'r')).join('\n');
    const filesIn = (text: string) => [...text.matchAll(/characters are in (\S+)/g)].map(([, path]) => path!);
    const lead: Script = ({ step, text, results }) => {
      if (step === 0) return spawn;
      if (results[0]?.includes('finding 500 ')) return 'Merged.';
      return filesIn(text).length < 10 ? 'Waiting.' : call('read', { file_path: filesIn(text)[0], offset: 500, limit: 1 });
    };
    const { conversation, model } = await useSmall(
      byTag({ lead, child: ({ tag }) => tag + report }),
      { contextWindow: window },
      window,
    );
    expect((await conversation.run('Go')).text).toBe('Merged.');
    const { text } = model.from('lead').at(-2)!;
    expect(text).not.toContain('finding 500 ');
    expect(filesIn(text).map((path) => readFileSync(path, 'utf8').slice('child:0'.length))).toEqual(Array(10).fill(report));
    expect([model.refusals.length, model.requests.filter(({ tag }) => tag !== 'lead').length]).toEqual([0, 10]);
  },
);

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

test('a window too small to work in is refused before a server can drop messages silently', async () => {
  const { conversation, model } = await useSmall(() => 'Unused.', { contextWindow: 1024 });
  expect((await conversation.run('Go')).error).toMatch(/too long.*contextWindow/);
  expect(model.requests).toEqual([]);
});

test('a fork keeps the requests that it inherited, and can start before or after a summary', async () => {
  const script = summarising(({ text }) => (text.includes('Dig deep') && ++steps < 12 ? talk(6000) : 'Fine.'));
  let steps = 0;
  const { conversation, model, eventsOf } = await useSmall(script);
  await conversation.run('Never touch the lock file.');
  const early = conversation.state.seq;
  await conversation.run('Name the fish.');
  await conversation.compact();
  const lastRequestOf = async (request: Parameters<typeof conversation.fork>[0]) => {
    await conversation.scheduler.firstEnd(await conversation.fork(request));
    return model.requests.at(-1)!.text;
  };
  expect(await lastRequestOf({ prompt: 'Look back', at: eventsOf('step')[0]!.seq })).not.toMatch(/NOTES|Name the fish/);
  expect(await lastRequestOf({ prompt: 'Go on', at: early })).toContain('Name the fish');
  expect(await lastRequestOf({ prompt: 'Dig deep' })).toMatch(/a fork of[^]*Never touch the lock file[^]*your brief\]\nDig deep/);
  expect(eventsOf('compacted').at(-1)).toMatchObject({ agent: 'a3', summary: expect.stringContaining('NOTES') });
  expect(model.refusals).toEqual([]);
});

test('a crash during a summary loses nothing, and repeats no step', async () => {
  const work = inTurn(...times(12, talk(6000)), 'Done.');
  const { conversation, model, newHarness, notes } = await useSmall(summarising(work, ['HALF', hold(gate())]));
  await conversation.send('The request.');
  await model.waitFor(({ tools }) => tools.length === 0);
  await conversation.close();
  model.script = summarising(work);
  const reopened = await newHarness().open(conversation.id);
  await reopened.resume();
  await reopened.idle();
  expect([reopened.result()!.text, notes.length, model.refusals]).toEqual(['Done.', 12, []]);
  expect(model.requests.at(-1)!.text).toMatch(/The request[^]*so far\nNOTES/);
});

test('a pause during a summary ends when another model is chosen', async () => {
  const { conversation, eventsOf, waitFor } = await useSmall(summarising(() => talk(6000), fail(402, 'Insufficient Balance')));
  const ended = conversation.run('Go');
  await waitFor('asked');
  conversation.setModel({ model: 'deepseek-flash' });
  expect((await ended).text).toBe('Unused.');
  expect(eventsOf('asked')).toHaveLength(1);
  expect(eventsOf('step').at(-1)!.model).toBe('deepseek-flash');
});

test('a summary is asked for again without an effort that the server refuses', async () => {
  const { conversation, eventsOf } = await useNotes(({ body }) => (body.thinking ? fail(400, 'It always thinks') : 'NOTES'));
  await conversation.run('Go');
  await conversation.compact();
  expect(eventsOf('compacted')[0]!.summary).toContain('so far\nNOTES');
});

test('a message that is edited during a summary does not come back with it', async () => {
  const over = gate();
  const { conversation, model, eventsOf } = await useNotes(summarising(() => 'Fine.', [hold(over), 'NOTES']));
  await conversation.run('Delete the perch.');
  const compacted = conversation.compact().catch(() => false);
  await model.waitFor(({ tools }) => tools.length === 0);
  await conversation.resend(eventsOf('message').find(({ kind }) => kind === 'user')!.seq, 'Feed the pike.');
  over.open();
  expect(await compacted).toBe(false);
  await conversation.idle();
  expect(model.requests.at(-1)!.text).toContain('pike');
  expect(model.requests.at(-1)!.text).not.toContain('perch');
});

test.each([4096, WINDOW])('whatever the sizes of its steps, an agent never overflows %i tokens', async (contextWindow) => {
  const { harness, model } = await useSmall(() => '', { contextWindow }, contextWindow);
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

test('a later summary reads from the log only the requests, and keeps them all', async () => {
  const { conversation, eventsOf } = await useNotes(summarising(inTurn(...times(30, call('note')), 'Done.')));
  await conversation.run('First request.');
  await conversation.compact();
  await conversation.run('Second request.');
  const read = vi.spyOn(conversation.log.file, 'read');
  await conversation.compact();
  expect(read).toHaveBeenCalledTimes(2);
  expect(eventsOf('compacted')[1]!.summary).toMatch(/First request[^]*Second request/);
});
