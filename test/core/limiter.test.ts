import fc from 'fast-check';
import { afterEach, expect, test, vi } from 'vitest';
import { Limiter } from '../../src/core/limiter';
import { inTurn, useNotes, watchNotes } from '../plugins/models/support';
import { byTag, call, fail, gate, hold, pace, silence, type Script } from '../support/model';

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
    model: { concurrency: 3, retryAfterSeconds: 0.2 },
  });
  await conversation.run('Go');
  expect([eventsOf('ended').length, outcomes(eventsOf('ended'))]).toEqual([101, new Set(['done'])]);
  expect(model.refusals.length).toBeLessThan(200);
});

test('nobody tries again before Retry-After is over', async () => {
  const child: Script = () => [pace({ firstTokenMs: 30 }), 'Result.'];
  const { conversation, events, eventsOf } = await useNotes(fanOut(16, child), { model: { concurrency: 2 } });
  const notes = watchNotes(conversation);
  await conversation.run('Go');
  expect(outcomes(eventsOf('ended'))).toEqual(new Set(['done']));
  let closedUntil = 0;
  for (const event of events) {
    if (event.type === 'step') expect(event.at).toBeGreaterThanOrEqual(closedUntil);
    if (event.type === 'step-end' && event.error) closedUntil = event.at + 1000;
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

test.each([undefined, 20])(
  'a child that goes quiet (keep-alive: %s) shows as stalled, retries, then fails',
  async (keepAliveMs) => {
    const script = fanOut(1, () => ['Half', silence(keepAliveMs)]);
    const { conversation, model } = await useNotes(script, { settings: { stallSeconds: 0.4 } });
    const notes = watchNotes(conversation);
    await conversation.run('Go');
    expect(notes.filter((note) => note.startsWith('a1')).join()).toContain('a1 stalled,a1 retrying');
    expect(model.from('child:0')).toHaveLength(6);
    expect(model.from('lead').at(-1)!.news).toMatch(/a1 .*failed: The reply stalled/);
  },
  60_000,
);

test('a request that the server keeps alive in its queue is left alone, but not for ever', async () => {
  const script = inTurn(silence(20), 'Done.');
  const { conversation, model } = await useNotes(script, { settings: { stallSeconds: 0.6 } });
  const notes = watchNotes(conversation);
  expect((await conversation.run('Go')).text).toBe('Done.');
  expect(notes).toContain('lead queued');
  expect(model.requests[1]!.startedAt - model.requests[0]!.startedAt).toBeGreaterThan(3000);
});

test('a wait for the user is no stall', async () => {
  const script = inTurn(call('ask_user', { question: 'A or B?', options: ['A', 'B'] }), 'Done.');
  const { conversation, model, waitFor } = await useNotes(script, {
    settings: { stallSeconds: 60 },
    host: { interactive: true },
  });
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
  const ended = conversation.run('Go');
  const { seq } = await waitFor('asked');
  await waitFor('step-end');
  vi.advanceTimersByTime(3_600_000);
  conversation.answer(seq, { decision: 'allow', text: 'A' });
  expect([(await ended).text, model.requests.length]).toEqual(['Done.', 2]);
});
