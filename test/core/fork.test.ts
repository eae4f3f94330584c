import { statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { useHarness, withWindow } from '../support/harness';
import { byTag, call, think, usage } from '../support/model';
import { child, probe } from './support';

const fork = (tag: string, more: object = {}) => child(tag, more, 'subagent_fork');

test("a fork's request extends its parent's finished turns byte for byte, without the turn in progress", async () => {
  const { conversation, model } = await useHarness(
    byTag({ lead: [[think('Look.'), call('job_list')], 'First answer.'], second: [fork('F'), 'Done.'], F: ['Forked.'] }),
  );
  await conversation.run('The first request.');
  await conversation.run('[[second]] The second request.');
  const [forked] = model.from('F');
  const parent = model.from('lead')[1]!.raw.toString();
  expect(forked!.raw.toString().startsWith(parent.slice(0, parent.lastIndexOf(']')))).toBe(true);
  expect(forked!.text).toContain('First answer.');
  expect(forked!.text).not.toContain('The second request.');
  expect(forked!.news).toMatch(/a fork of lead[^]*only the one task/);
  expect(model.from('second')[1]!.results[0]).toMatch(/^Forked\./);
});

test('in the first turn a fork inherits nothing, as its description says', async () => {
  const { conversation, model } = await useHarness(byTag({ lead: [fork('F'), 'Done.'], F: ['f'] }));
  await conversation.run('The only request.');
  expect(model.from('F')[0]!.text).not.toContain('The only request.');
  expect(model.requests[0]!.raw.toString()).toContain("inherits nothing, not even the user's request");
});

test('20 forks of a 10 MB conversation add under 1 MB', async () => {
  const forks = Array.from({ length: 20 }, () => fork('F'));
  const small = usage({ input: 100, cached: 0 });
  const { conversation, model } = await useHarness(
    (request) => [small, ...(request.tag === 'second' && request.step === 0 ? forks : [`${request.raw.length}`])],
    { ...withWindow(1e8), model: { record: false, strict: false } },
  );
  const size = () => statSync(join(conversation.log.file.dir, 'log.jsonl')).size;
  await conversation.run('word '.repeat(2_000_000));
  const before = size();
  await conversation.run('[[second]] Fork.');
  expect(Number(conversation.result('a20')!.text)).toBeGreaterThan(10_000_000);
  expect(size() - before).toBeLessThan(1_000_000);
  expect(model.refusals).toEqual([]);
});

test('the user forks from a point, talks to the fork, and sends its result to the parent', async () => {
  const writer = probe({ effect: 'write', access: undefined });
  const { conversation, model, eventsOf } = await useHarness(
    byTag({
      lead: [call('job_list'), 'First answer.'],
      second: ['Second answer.'],
      F: [call('probe', { name: 'w' }), 'Idea.'],
      more: ['Better idea.'],
    }),
    { plugins: writer.plugins },
  );
  await conversation.run('The first request.');
  await conversation.run('[[second]] The second request.');
  const points = await conversation.contexts.forkPoints(conversation.lead);
  expect(points.map(({ label }) => label)).toEqual([
    'The first request.',
    'job_list',
    'First answer.',
    '[[second]] The second request.',
    'Second answer.',
  ]);

  const at = eventsOf('output').find(({ call }) => call)!.seq;
  const { id } = await conversation.fork({ at, prompt: '[[F]] Think.', readOnly: true });
  await conversation.idle();
  const [first, second] = model.from('F');
  expect(first!.allResults).toEqual(['You have no jobs.']);
  expect(first!.text).not.toContain('First answer.');
  expect(second!.results[0]).toMatch(/^Error:/);
  expect(writer.runs).toEqual([]);

  await conversation.send('[[more]] Again.', id);
  await conversation.idle();
  expect(model.from('second')).toHaveLength(1);
  await conversation.sendToParent(id);
  await conversation.idle();
  const toLead = model.requests.find(({ news }) => news.includes('The user sends you'))!;
  expect(toLead.text).toMatch(/Second answer\.[^]*Think\.[^]*Better idea\./);
});

test('editing a message forgets it and all that followed, and an earlier fork keeps what it knew', async () => {
  const { conversation, model, eventsOf, newHarness } = await useHarness((request) => `Answer ${request.messages.length}.`);
  await conversation.run('One.');
  await conversation.run('Two.');
  const forked = await conversation.fork({ prompt: 'Aside.' });
  await conversation.idle();
  await conversation.resend(eventsOf('message').find(({ text }) => text === 'Two.')!.seq, 'Deux.');
  await conversation.idle();
  expect(model.requests.at(-1)!.text).toMatch(/One\.\nAnswer 2\.\nDeux\.$/);

  await conversation.close();
  const reopened = await newHarness().open(conversation.id);
  await reopened.send('More.', forked.id);
  await reopened.idle();
  expect(model.requests.at(-1)!.text).toMatch(/One\.[^]*Two\.[^]*Aside\.[^]*More\./);
  await reopened.run('Three.');
  expect(model.requests.at(-1)!.text).not.toContain('Two.');
});
