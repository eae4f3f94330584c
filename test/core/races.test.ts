// A stop, a message, a close or a failure that comes while the harness waits for something else.
import { setImmediate as tick } from 'node:timers/promises';
import { expect, test, vi } from 'vitest';
import type { Plugin } from '../../src/sdk';
import { useModel } from '../support/fixtures';
import { PATIENTLY, useHarness } from '../support/harness';
import { byTag, call, gate, hold, silence } from '../support/model';
import { checkLog } from './log-invariants';
import { child, labelled, occurrences, probe, random, statuses } from './support';

const foreground = { run_in_background: false };

test('an interrupt of the process during a resume stands', async () => {
  const { conversation, model, newHarness } = await useHarness(() => silence());
  await conversation.send('Go.');
  await model.waitFor('lead');
  await conversation.close();
  const reopened = await newHarness().open(conversation.id);
  const resuming = reopened.resume();
  reopened.log.suspend('Interrupted.');
  await expect(resuming).rejects.toThrow('Interrupted.');
  expect(reopened.state.cutShort).toBe(true);
});

test('a result comes as a notice when the call that waited for it could not be resumed', async () => {
  const lost = gate();
  const { conversation, model, newHarness, waitFor } = await useHarness(
    byTag({ lead: [child('A', foreground), () => (lost.open(), 'Waiting.'), 'Seen.'], A: [() => lost.then(() => 'Result A')] }),
  );
  await Promise.all([conversation.send('Go.'), model.waitFor('A'), waitFor('step-end')]);
  await conversation.close();
  const reopened = await newHarness({ settings: { 'plugins.subagent': false } }).open(conversation.id);
  await reopened.resume();
  await reopened.idle();
  expect(occurrences(model.from('lead').at(-1)!.text, 'Result A')).toBe(1);
});

test.each(['stop', 'close'] as const)('a %s ends the approval of a job that the user started', async (action) => {
  const tool = probe({ access: () => [{ kind: 'read', path: '/etc/hostname' }] });
  const { conversation, waitFor } = await useHarness(() => 'Unused.', { plugins: tool.plugins, host: { interactive: true } });
  const starting = expect(conversation.runTool('probe', { name: 'x' }, 'By hand')).rejects.toThrow(/Stopped|closed/);
  await waitFor('asked');
  await conversation[action]();
  await starting;
  expect([conversation.state.requests.size, tool.runs]).toEqual([0, []]);
});

test('an agent that pauses just as the last one leaves the pause gets a pause of its own', async () => {
  const { conversation } = await useHarness(() => 'Unused.', { host: { interactive: true } });
  const ask = { kind: 'pause', cause: 'limit', message: 'Paused.' } as const;
  const leaving = new AbortController();
  const first = conversation.asks.pause(conversation.contextOf('lead', leaving.signal), 'limit', ask);
  leaving.abort();
  await first.catch(() => undefined);
  const second = conversation.asks.pause(conversation.contextOf('lead'), 'limit', ask);
  await expect.poll(() => conversation.state.requests.size).toBe(1);
  conversation.answer([...conversation.state.requests.keys()][0]!, { decision: 'allow' });
  await second;
});

test('a child that is interrupted as it answers without its value has been stopped, and has not failed', async () => {
  const { conversation } = await useHarness(() => 'Not JSON.');
  conversation.subscribe((event) => event.type === 'step-end' && conversation.interrupt(event.agent));
  const { id } = await conversation.start({ label: 'S', prompt: 'Work.', schema: { type: 'object' } });
  await conversation.idle();
  expect(conversation.result(id)).toMatchObject({ outcome: 'stopped', by: 'user', text: 'Not JSON.' });
});

test.each(['message', 'stop', 'close'] as const)('a %s during a merge loses and doubles nothing', async (action) => {
  const [merging, merged] = [gate(), gate()];
  const slow: Plugin = (ctx) =>
    void ctx.isolations.register({
      name: 'worktree',
      check: () => Promise.resolve(),
      enter: () => Promise.resolve(),
      leave: () => (merging.open(), merged.then(() => ({ note: '', files: [] }))),
    });
  const world = await useHarness(byTag({ lead: [child('A', { isolation: 'worktree' }), 'Seen.'], A: ['answer-1', 'answer-2'] }), {
    plugins: { slow },
  });
  let { conversation } = world;
  await conversation.send('Go.');
  await merging;
  const acted = action === 'message' ? conversation.send('More.', 'a1') : conversation[action]();
  merged.open();
  await acted;
  if (action === 'close') conversation = await world.newHarness().open(conversation.id);
  await conversation.resume();
  await conversation.idle();
  await conversation.run('Well?');
  checkLog(conversation);
  const { text } = world.model.from('lead').at(-1)!;
  expect([occurrences(text, 'answer-1'), occurrences(text, 'answer-2')]).toEqual([1, action === 'message' ? 1 : 0]);
});

test('a long result that cannot be stored suspends the tree, and arrives whole once it can', async () => {
  const { conversation, model } = await useHarness(byTag({ lead: [child('A', foreground), 'Done.'], A: ['word '.repeat(9000)] }));
  vi.spyOn(conversation.log.file, 'save').mockImplementationOnce(() => {
    throw new Error('ENOSPC: no space left on device, write');
  });
  await expect(conversation.run('Go.')).rejects.toThrow(/cannot write to .*no space left/);
  await conversation.resume();
  await conversation.idle();
  expect(model.from('lead').at(-1)!.results[0]).toContain('all 45000 characters are in');
});

test('a job whose child the user stops has been stopped, and has not failed', async () => {
  const { conversation, model } = await useHarness(
    byTag({ lead: [child('A', { run_in_background: true }, 'subagent_fork'), 'Seen.'], A: [silence()] }),
  );
  await conversation.send('Go.');
  await model.waitFor('A');
  conversation.stop('a1');
  await conversation.idle();
  expect([conversation.jobs.get('j1').status, statuses(conversation).A]).toEqual(['stopped', 'stopped']);
  expect(model.from('lead').at(-1)!.text).toContain('Job j1 (A) was stopped by the user');
});

test('a conversation that is closing is opened afresh, and one that is opening is closed with its harness', async () => {
  const { conversation, harness, newHarness } = await useHarness(() => 'Hello.');
  await conversation.run('Hi.');
  void conversation.close();
  const opening = harness.open(conversation.id);
  await harness.dispose();
  expect([(await opening) === conversation, (await opening).closed]).toEqual([false, true]);
  expect((await newHarness().open(conversation.id)).state.title).toBe('Hi.');
});

test('a fork that the user starts lacks a tool that was switched off after the last step', async () => {
  const { conversation, harness, model } = await useHarness(byTag({ lead: ['Hello.'], F: [call('job_list'), 'f'] }));
  await conversation.run('Hi.');
  harness.refresh({ ...harness.settings, tools: { job_list: false } });
  await conversation.fork({ prompt: '[[F]] Work.' });
  await conversation.idle();
  expect(model.from('F')[1]!.results[0]).toContain('There is no tool "job_list"');
});

test.each([0, 1, 2, 3, 4, 5, 6, 7])(
  'seed %i: 20 children that end while their parent streams, runs a tool or compacts are each heard once',
  async (seed) => {
    const pick = random(`ends/${seed}`);
    const moments = ['streams', 'runs a tool', 'compacts'];
    const children = Array.from({ length: 20 }, (_, k) => ({ tag: `C:${k}`, moment: moments[k < 3 ? k : pick(3)], go: gate() }));
    /** Ends this moment's children in a random order, and lasts until they have. */
    const during = async (now: string) => {
      const due = children.filter(({ moment }) => moment === now);
      for (const left = [...due]; left.length > 0; await tick()) left.splice(pick(left.length), 1)[0]!.go.open();
      await vi.waitUntil(() => due.every(({ tag }) => labelled(conversation, tag)?.lastEnd), PATIENTLY);
    };
    const tool = probe({ run: () => during('runs a tool').then(() => 'ran') });
    let steps = 0;
    let compacted = false;
    const lead = () => {
      if (++steps === 1) return children.map(({ tag }) => child(tag));
      if (steps === 2) return ['Meanwhile', hold(during('streams')), call('probe', { name: 'x' })];
      return compacted ? 'Seen.' : ['word '.repeat(1500), call('job_list')];
    };
    const model = await useModel(
      ({ tools, text, tag }) => {
        if (tools.length === 0) return during('compacts').then(() => ((compacted = true), 'Notes.'));
        const mine = text.includes('You are subagent') && children.find((each) => each.tag === tag);
        return mine ? [hold(mine.go), `answer-${tag.slice(2)}.`] : lead();
      },
      { apiKey: null },
    );
    const models = { small: { baseUrl: model.baseUrl, model: 'deepseek-flash', contextWindow: 20_000 } };
    const { conversation } = await useHarness(() => 'Unused.', { settings: { model: 'small', models }, plugins: tool.plugins });
    await conversation.run('Go.');
    checkLog(conversation);
    const heard = model.requests.flatMap(({ tools, news }) => (tools.length > 0 ? news : [])).join();
    expect(children.map((_, k) => occurrences(heard, `answer-${k}.`))).toEqual(children.map(() => 1));
  },
);
