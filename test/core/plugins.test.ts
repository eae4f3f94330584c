import { join } from 'node:path';
import { expect, test } from 'vitest';
import type { Plugin } from '../../src/sdk';
import { useFolder } from '../support/fixtures';
import { useHarness } from '../support/harness';
import { byTag, call, gate, hold } from '../support/model';
import { child, probe } from './support';

const echo: Plugin = (ctx) =>
  void ctx.subagents.register({
    name: 'echo',
    description: 'Says the brief back.',
    capabilities: {},
    async turn(turn) {
      turn.write('text', `Echo: ${turn.take().replace(/\[\[\w+\]\] /, '')}`);
      return { outcome: 'done' };
    },
  });

test('a provider from outside is announced, runs children, and goes when disposed', async () => {
  const { conversation, harness, model } = await useHarness(
    byTag({
      lead: [[child('A', { agent: 'echo', run_in_background: false }), child('B', { agent: 'echo', model: 'x' })], 'Done.'],
      again: [child('A', { agent: 'echo' }), 'Done.'],
    }),
  );
  const dispose = harness.use('mine', echo);
  expect(harness.plugins.list().at(-1)).toMatchObject({ name: 'mine', state: 'loaded', providers: ['echo'] });
  await conversation.run('Go.');
  expect(model.requests[0]!.text).toContain('echo: Says the brief back.');
  expect(model.requests[1]!.results).toEqual([
    expect.stringMatching(/^Echo: Work\./),
    expect.stringContaining('chooses its own model'),
  ]);
  await dispose();
  await conversation.run('[[again]] Go.');
  expect(model.requests.at(-1)!.results[0]).toContain('There is no agent "echo"');
});

test('settings switch a built-in off, or replace it', async () => {
  const replacement = `export default (ctx) => { ctx.subagents.register({ name: 'spawn', description: 'It is my own.', capabilities: { native: true }, turn: (turn) => turn.loop() }); };`;
  const path = join(useFolder({ 'spawn.mjs': replacement }), 'spawn.mjs');
  const { conversation, harness, model, warnings } = await useHarness(() => 'Hello.', {
    settings: { plugins: { fork: false, spawn: path, broken: 'relative.mjs' } },
  });
  await conversation.run('Hi.');
  expect(model.requests[0]!.tools).not.toContain('subagent_fork');
  expect(model.requests[0]!.raw.toString()).toContain('Start a subagent. It is my own.');
  expect(warnings).toEqual([expect.stringMatching(/"broken" failed to load.*absolute/)]);

  harness.refresh({ ...harness.settings, plugins: {} });
  await conversation.run('Hi.');
  expect(model.requests[1]!.tools).toContain('subagent_fork');
  expect(model.requests[1]!.raw.toString()).not.toContain('It is my own.');
  expect(harness.plugins.list().filter(({ state }) => state !== 'loaded')).toEqual([]);
});

test('a plugin that throws leaves nothing registered', async () => {
  const { harness, warnings } = await useHarness(() => 'Hello.');
  harness.use('faulty', (ctx) => {
    void echo(ctx);
    throw new Error('Oops');
  });
  expect([harness.subagents.get('echo'), warnings]).toEqual([undefined, ['The plugin "faulty" failed to load: Oops']]);
});

test('the tool list changes only between turns', async () => {
  const added = gate();
  const { conversation, harness, model } = await useHarness(byTag({ lead: [[hold(added), call('job_list')], 'Done.'] }));
  const answer = conversation.run('Go.');
  await model.waitFor('lead');
  harness.use('probe', probe().plugins.probe!);
  added.open();
  await answer;
  await conversation.run('Again.');
  expect(model.requests.map(({ tools }) => tools.includes('probe'))).toEqual([false, false, true]);
});

test('an async plugin is waited for, and its failure is reported', async () => {
  const folder = useFolder({
    'late.mjs': `export default async (ctx) => { await new Promise((go) => setTimeout(go, 50)); ctx.roles.register({ name: 'late', description: 'Came late.', prompt: '' }); };`,
    'bad.mjs': `export default async () => { throw new Error('Oops'); };`,
  });
  const { conversation, model, warnings } = await useHarness(() => 'Hello.', {
    settings: { plugins: { late: join(folder, 'late.mjs'), bad: join(folder, 'bad.mjs') } },
  });
  await conversation.run('Hi.');
  expect(model.requests[0]!.text).toContain('Came late.');
  expect(warnings).toEqual(['The plugin "bad" failed to load: Oops']);
});

test.each([undefined, null, { text: 5 }])('a tool that returns %j fails its call, and the turn goes on', async (returned) => {
  const { plugins } = probe({ run: () => Promise.resolve(returned as never) });
  const { conversation } = await useHarness(byTag({ lead: [call('probe', { name: 'x' }), ({ results }) => results[0]!] }), {
    plugins,
  });
  expect((await conversation.run('Go.')).text).toMatch(/^Error: probe ran, but its plugin returned neither/);
});

test("a plugin's malformed details or usage fail the turn, and leave a log that opens", async () => {
  const { plugins } = probe({ run: () => Promise.resolve({ text: 'ran', details: { mine: true } as never }) });
  const { conversation, harness, newHarness } = await useHarness(() => call('probe', { name: 'x' }), { plugins });
  expect((await conversation.run('Go.')).error).toMatch(/^A plugin gave an invalid result \(details/);

  const stream = () => Promise.resolve({ finish: 'length', usage: { input: 1, output: 1 } } as never);
  harness.use('mine', (ctx) => void ctx.models.register({ name: 'mine', server: 'mine', contextWindow: 1e6, stream }));
  conversation.setModel({ model: 'mine' });
  expect((await conversation.run('Go.')).error).toMatch(/invalid step-end \(usage\.cached/);
  await conversation.close();
  expect((await newHarness().open(conversation.id)).state.seq).toBe(conversation.state.seq);
});
