import fc from 'fast-check';
import { afterEach, expect, test, vi } from 'vitest';
import { Limiter } from '../../src/core/limiter';
import type { Harness } from '../../src/sdk';
import { inTurn, useNotes, watchNotes } from '../plugins/models/support';
import { PATIENTLY } from '../support/harness';
import { byTag, call, fail, gate, hold, pace, silence, type Script } from '../support/model';
import { probe } from './support';

const { signal } = new AbortController();
const spawn = (count: number) =>
  Array.from({ length: count }, (_, n) => call('subagent', { description: `c${n}`, prompt: `[[child:${n}]]` }));
const fanOut = (count: number, child: Script) => byTag({ lead: [spawn(count), 'Merged.'], child });
const outcomes = (events: { outcome: string }[]) => new Set(events.map(({ outcome }) => outcome));

afterEach(() => void vi.useRealTimers());

test('64 children are in flight at once', async () => {
  const all = gate();
  const { conversation, model } = await useNotes(fanOut(64, () => [hold(all), 'Result.']));
  const ended = conversation.run('Go');
  await expect.poll(() => model.requests.filter(({ tag }) => tag !== 'lead').length).toBe(64);
  all.open();
  await ended;
});

test('100 children finish on a server that takes 3, with fewer than 200 refusals', async () => {
  const child: Script = ({ step }) => [pace({ firstTokenMs: 15 }), step < 2 ? call('note') : 'Result.'];
  const { conversation, model, eventsOf } = await useNotes(fanOut(100, child), {
    model: { concurrency: 3, retryAfterSeconds: 0.05 },
  });
  await conversation.run('Go');
  expect([eventsOf('ended').length, outcomes(eventsOf('ended'))]).toEqual([101, new Set(['done'])]);
  expect(model.refusals.length).toBeLessThan(200);
});

test('nobody tries again before Retry-After is over', async () => {
  const child: Script = () => [pace({ firstTokenMs: 30 }), 'Result.'];
  const { conversation, events, eventsOf } = await useNotes(fanOut(16, child), {
    model: { concurrency: 2, retryAfterSeconds: 0.25 },
  });
  const notes = watchNotes(conversation);
  await conversation.run('Go');
  expect(outcomes(eventsOf('ended'))).toEqual(new Set(['done']));
  let closedUntil = 0;
  for (const event of events) {
    if (event.type === 'step') expect(event.at).toBeGreaterThanOrEqual(closedUntil);
    if (event.type === 'step-end' && event.error) closedUntil = event.at + 250;
  }
  expect(closedUntil).toBeGreaterThan(0);
  expect(notes.join()).toContain('retrying');
});

test('one refusal of the lead alone does not slow a later fan-out', async () => {
  const all = gate();
  const lead = inTurn(fail(429, 'Busy', { headers: { 'retry-after': '0' } }), spawn(16), 'Merged.');
  const { conversation, model } = await useNotes(byTag({ lead, child: () => [hold(all), 'Result.'] }));
  const ended = conversation.run('Go');
  await expect.poll(() => model.requests.filter(({ tag }) => tag !== 'lead').length).toBe(16);
  all.open();
  await ended;
});

test('the lead is served first', async () => {
  vi.useFakeTimers();
  const limiter = new Limiter();
  void limiter.acquire(false, signal);
  limiter.refused(1000);
  limiter.release();
  const order: string[] = [];
  for (const name of ['child', 'lead']) void limiter.acquire(name === 'lead', signal)!.then(() => order.push(name));
  await vi.advanceTimersByTimeAsync(1000);
  expect(order).toEqual(['lead', 'child']);
});

/** Each of `agents` makes `steps` requests of a second, to a server that takes `capacity(now)` at once. */
async function simulate(agents: number, steps: number, capacity: (ms: number) => number) {
  vi.useFakeTimers({ now: 0 });
  const limiter = new Limiter();
  const seen = { refusals: 0, gaveUp: 0, inFlight: 0, peak: 0 };
  const wait = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));
  const work = async () => {
    for (let step = 0; step < steps && !seen.gaveUp; limiter.release()) {
      await limiter.acquire(false, signal);
      if (seen.inFlight >= capacity(Date.now())) {
        await wait(20);
        seen.refusals++;
        if (!limiter.refused()) seen.gaveUp ||= Date.now();
        continue;
      }
      seen.peak = Math.max(seen.peak, ++seen.inFlight);
      await wait(1000);
      seen.inFlight--;
      step++;
      limiter.succeeded();
    }
  };
  await Promise.all([...Array.from({ length: agents }, work), vi.runAllTimersAsync()]);
  return seen;
}

test('at any capacity, all finish with few refusals', async () => {
  const property = fc.asyncProperty(
    fc.integer({ min: 1, max: 40 }),
    fc.integer({ min: 20, max: 100 }),
    async (capacity, agents) => {
      const { refusals, gaveUp } = await simulate(agents, 8, () => capacity);
      expect(gaveUp).toBe(0);
      expect(refusals).toBeLessThan(2 * agents);
    },
  );
  await fc.assert(property, { seed: 7, numRuns: 25 });
});

test('it grows back once the server takes more', async () => {
  expect((await simulate(64, 20, (ms) => (ms < 10_000 ? 2 : 100))).peak).toBeGreaterThanOrEqual(60);
});

test('endless refusals are given up after more than a minute, and less than three', async () => {
  const { gaveUp, refusals } = await simulate(16, 1, () => 0);
  expect(gaveUp).toBeGreaterThan(60_000);
  expect(gaveUp).toBeLessThan(180_000);
  expect(refusals).toBeLessThan(48);
});

/** The watchdog looks four times in `stallSeconds`. Only its clock is faked, so a slow machine stalls nothing. */
const TICK_MS = 30_000;
const fakeWatchdog = () => vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });

/** Returns a function that lets a tick pass, once the harness has heard another of the server's keep-alive lines. */
function tickingWithKeepAlive(harness: Harness) {
  const model = harness.model();
  const stream = model.stream.bind(model);
  let heard = 0;
  vi.spyOn(model, 'stream').mockImplementation((request, sink) =>
    stream(request, { ...sink, queued: () => (sink.queued(), void heard++) }),
  );
  return async () => {
    const before = heard;
    await vi.waitUntil(() => heard > before, PATIENTLY);
    vi.advanceTimersByTime(TICK_MS);
  };
}

test.each([undefined, 100])(
  'a child that goes quiet (keep-alive: %s) shows as stalled, retries, then fails',
  async (keepAliveMs) => {
    const { conversation, harness, model, waitFor } = await useNotes(fanOut(1, () => ['Half', silence(keepAliveMs)]));
    const notes = watchNotes(conversation);
    const tick = keepAliveMs ? tickingWithKeepAlive(harness) : async () => vi.advanceTimersByTime(TICK_MS);
    fakeWatchdog();
    const ended = conversation.run('Go');
    await waitFor('turn-end');
    for (let tries = 1; tries <= 6; tries++) {
      await vi.waitUntil(() => model.from('child:0').length === tries && conversation.activity('a1')?.text, PATIENTLY);
      // The first tick still finds the text.
      for (let ticks = 0; ticks < 5; ticks++) await tick();
    }
    await ended;
    expect(notes.filter((note) => note.startsWith('a1')).join()).toContain('a1 stalled,a1 retrying');
    expect(model.from('child:0')).toHaveLength(6);
    expect(model.from('lead').at(-1)!.news).toMatch(/a1 .*failed: The reply stalled/);
  },
);

test('a request that the server keeps alive in its queue is left alone for ten minutes, but not for ever', async () => {
  const { conversation, harness, model } = await useNotes(inTurn(silence(100), 'Done.'));
  const tick = tickingWithKeepAlive(harness);
  fakeWatchdog();
  const ended = conversation.run('Go');
  for (let ticks = 0; ticks < 20; ticks++) await tick();
  expect([conversation.activity('lead')?.note, model.requests.length]).toEqual(['queued', 1]);
  for (let ticks = 0; ticks < 4; ticks++) await tick();
  expect((await ended).text).toBe('Done.');
});

test.each([
  ['a question', call('ask_user', { question: 'A or B?', options: ['A', 'B'] }), 'asked'],
  ['an approval', call('gated', { name: 'x' }), 'asked'],
  ['a long tool call', call('probe', { name: 'x', hold: true }), 'begin'],
] as const)('%s of an hour is no stall', async (_name, made, waiting) => {
  const [slow, gated] = [probe(), probe({ name: 'gated', effect: 'execute', access: undefined })];
  const { conversation, model, waitFor, eventsOf } = await useNotes(inTurn(made, 'Done.'), {
    plugins: { ...slow.plugins, ...gated.plugins },
    host: { interactive: true },
  });
  const notes = watchNotes(conversation);
  fakeWatchdog();
  const ended = conversation.run('Go');
  const [{ seq }] = await Promise.all([waitFor(waiting), waitFor('step-end')]);
  vi.advanceTimersByTime(3_600_000);
  conversation.answer(seq, { decision: 'allow', text: 'A' });
  slow.release.open();
  expect([(await ended).text, model.requests.length, notes]).toEqual(['Done.', 2, []]);
  expect(eventsOf('result').map(({ error }) => error)).toEqual([undefined]);
});

test.each(['subagent', 'workflow'])(
  'when the credit runs out under a %s fan-out, the tree waits behind one notice',
  async (tool) => {
    let paid = false;
    const script = 'return parallel(Array.from({ length: 16 }, (_, n) => () => agent(`[[child:${n}]]`)))';
    const lead = [tool === 'subagent' ? spawn(16) : call('workflow', { script, meta: { name: 'w' } }), 'Merged.'];
    const { conversation, model, eventsOf, waitFor } = await useNotes(
      byTag({ lead, child: () => (paid ? 'Result.' : fail(402, 'Insufficient Balance')) }),
      { settings: { 'tools.workflow': true }, host: { interactive: true } },
    );
    const ended = conversation.run('Go');
    const { seq, ask } = await waitFor('asked');
    await expect
      .poll(() => conversation.lead.children.map((id) => conversation.activity(id)?.note))
      .toEqual(Array(16).fill('paused'));
    expect(ask).toMatchObject({ kind: 'pause', cause: 'balance' });
    expect(eventsOf('step').filter((step) => step.seq > seq)).toEqual([]);
    paid = true;
    conversation.answer(seq, { decision: 'allow' });
    expect((await ended).text).toBe('Merged.');
    expect([eventsOf('asked').length, eventsOf('ended').length, outcomes(eventsOf('ended'))]).toEqual([1, 17, new Set(['done'])]);
    expect(model.from('lead').at(-1)!.text).not.toContain('Insufficient');
  },
);
