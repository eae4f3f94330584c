// One contract for every provider. Where they differ, the table in docs/backends.md says what to expect.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { listAgents } from '../../src/protocol/tree';
import { startCli } from '../support/cli';
import { useFolder, writeFiles } from '../support/fixtures';
import { commitAll } from '../support/git';
import { call, gate, hold, type ModelRequest, silence, usage } from '../support/model';
import { endlessCommand, PROVIDERS, type ProviderName, useBackends, useFolderOutsideTmp } from './providers';

const table = readFileSync('docs/backends.md', 'utf8')
  .split('## What each supports')[1]!
  .split('\n## ')[0]!
  .split('\n')
  .filter((line) => line.startsWith('|'))
  .map((line) => line.split('|').map((cell) => cell.trim()));
const FEATURES = [
  'Approvals',
  'Messages join a running turn',
  'Resumes its own session',
  'Every token counted',
  'Cost',
  'Takes `model`',
  'Bound by the preset',
] as const;

function documented(name: ProviderName, feature: (typeof FEATURES)[number]) {
  const column = table[0]!.findIndex((heading) => heading.includes(`\`${name}\``) || heading.includes(`(${name})`));
  const cell = table.find((row) => row[1] === feature)![column]!;
  if (!/^(yes|no)\b/.test(cell)) throw new Error(`"${cell}" says neither yes nor no.`);
  return cell.startsWith('yes');
}

test('the table has no row that is not checked here', () => {
  expect(table.slice(2).map((row) => row[1])).toEqual(FEATURES);
});

const full = { settings: { permissions: 'full' } };

describe.each(Object.keys(PROVIDERS) as ProviderName[])('%s', (name) => {
  const tools = PROVIDERS[name];
  const can = (feature: (typeof FEATURES)[number]) => documented(name, feature);
  const inProcess = name === 'spawn' || name === 'fork';
  const delegate = (tag: string, more = {}) =>
    call('subagent', { description: 'Child', prompt: `[[${tag}]] Work.`, agent: name, ...more });

  test('shows its text and calls as they happen, and gives a waiting parent its last message and its record', async () => {
    const rest = gate();
    const world = await useBackends(
      name,
      {
        lead: [delegate('child', { run_in_background: false }), (request) => request.results[0]!],
        child: [
          ['I will look first.', tools.run('echo sea-$((6*7)); exit 3')],
          () => tools.write(join(world.workspace, 'made.txt'), 'made'),
          ['The answer ', hold(rest), 'is 42.'],
        ],
      },
      full,
    );
    const { conversation } = world;
    const answer = conversation.run('Go');
    await expect.poll(() => conversation.activity('a1')?.text, { timeout: 60_000 }).toContain('The answer');
    expect(listAgents(conversation.state, conversation.lead, 'children')).toMatchObject([{ status: 'running' }]);
    rest.open();

    const { text } = await answer;
    expect(text).toMatch(/^The answer is 42\.\n\[record: changed made\.txt; ran `echo sea-\$\(\(6\*7\)\); exit 3` \(exit 3\)\]$/);
    expect(readFileSync(join(world.workspace, 'made.txt'), 'utf8')).toBe('made\n');
    const outputs = world.eventsOf('output').filter(({ agent }) => agent === 'a1');
    expect(outputs[0]).toMatchObject({ text: 'I will look first.', call: { name: 'bash' } });
    expect(world.eventsOf('result')[0]!.text).toContain('sea-42');

    const billed = world.model.requests.filter(({ tools }) => tools.length > 0).map((request) => request.usage!);
    const sum = (kind: 'input' | 'cached' | 'output') => billed.reduce((total, counts) => total + counts[kind], 0);
    const { spent } = conversation.state;
    expect(conversation.agent('a1').spent.output).toBeGreaterThan(0);
    if (can('Every token counted'))
      expect(spent).toMatchObject({ input: sum('input'), cached: sum('cached'), output: sum('output') });
    else expect(spent.input).toBeLessThan(sum('input'));
    expect(!spent.unpriced && conversation.agent('a1').spent.cost > 0).toBe(can('Cost'));
    await expect.poll(world.processes).toEqual([]);
  });

  test('runs in the background, and takes a follow-up with its history', async () => {
    const world = await useBackends(name, {
      lead: [delegate('child'), (request) => `Heard: ${request.news}`],
      child: ['First answer.'],
      more: ['Second answer.'],
    });
    expect((await world.conversation.run('Go')).text).toContain('First answer.');
    await world.conversation.send('[[more]] And then?', 'a1');
    expect(await world.ended('a1')).toMatchObject({ outcome: 'done', text: 'Second answer.' });
    expect(world.from('more')[0]!.messages).toContainEqual(expect.objectContaining({ role: 'assistant', text: 'First answer.' }));
    expect(world.conversation.result()!.text).toContain('Second answer.');
    await world.harness.dispose();
    expect(world.processes()).toEqual([]);
  });

  test('runs as a job', async () => {
    const world = await useBackends(
      name,
      {
        lead: [
          delegate('child', { run_in_background: true }),
          (request) => call('job_output', { job_id: request.results[0]!.split(' ').at(-1), wait: true, timeout_ms: 60_000 }),
          (request) => request.results[0]!,
        ],
        child: ['From the job.'],
      },
      { settings: { 'subagent.backgroundMode': 'one-shot' } },
    );
    expect((await world.conversation.run('Go')).text).toContain('From the job.');
  });

  test('gives a structured result, and is asked again for one that does not fit', async () => {
    const answer = (value: object) => (inProcess ? call('structured_output', value) : JSON.stringify(value));
    let tries = 0;
    const world = await useBackends(name, {
      child: () => [answer({ count: 'three' }), answer({ count: 3 })][tries++] ?? 'Done.',
    });
    const schema = { type: 'object', properties: { count: { type: 'number' } }, required: ['count'] };
    expect(await world.run('[[child]] Count.', { schema })).toMatchObject({ outcome: 'done', value: { count: 3 } });
  });

  test("serves a workflow's agent option, in a worktree", async () => {
    const script = `return agent('[[child]] Work.', { agent: '${name}', isolation: 'worktree' });`;
    const world = await useBackends(
      name,
      {
        lead: [call('workflow', { script, meta: { name: 'one', description: 'One child' } }), (request) => request.results[0]!],
        child: [tools.run('pwd > where.txt'), 'Written.'],
      },
      { settings: { permissions: 'full', 'tools.workflow': true }, files: { 'a.txt': 'A' } },
    );
    commitAll(world.workspace);
    expect((await world.conversation.run('Go')).text).toContain('Written.');
    expect(readFileSync(join(world.workspace, 'where.txt'), 'utf8')).toContain(world.dataDir);
    expect(world.processes()).toEqual([]);
  });

  test('puts its approvals in the inbox, and obeys the answers', async () => {
    const outside = useFolder();
    const touch = (file: string) => tools.escalate(`touch ${join(outside, file)}`);
    const world = await useBackends(name, { child: [touch('allowed'), touch('denied'), 'Over.'] });
    const { conversation } = world;
    conversation.subscribe((event) => {
      if (event.type === 'asked' && event.ask.kind === 'approval')
        conversation.answer(event.seq, { decision: event.ask.detail.includes('allowed') ? 'allow' : 'deny' });
    });
    const { evidence } = await world.run('[[child]] Touch.');
    const asked = world.eventsOf('asked');
    expect(asked.map(({ agent }) => agent)).toEqual(can('Approvals') ? ['a1', 'a1'] : []);
    expect(existsSync(join(outside, 'allowed'))).toBe(can('Approvals'));
    expect(existsSync(join(outside, 'denied'))).toBe(false);
    if (can('Approvals')) expect(evidence.refusals).toEqual([`touch ${join(outside, 'denied')}`]);
  });

  test('an interrupt ends its command, and it goes on with the next message', async () => {
    const command = endlessCommand();
    const world = await useBackends(name, { child: [tools.run(command.text)], more: ['Back again.'] }, full);
    const id = await world.start('[[child]] The password is kelp.');
    await expect.poll(command.isRunning, { timeout: 60_000 }).toBe(true);
    world.conversation.interrupt(id);
    expect(await world.ended(id)).toMatchObject({ outcome: 'stopped' });
    await expect.poll(command.isRunning).toBe(false);
    await world.conversation.send('[[more]] Go on.', id);
    expect(await world.ended(id)).toMatchObject({ outcome: 'done', text: 'Back again.' });
    expect(world.from('more')[0]!.text).toContain('kelp');
  });

  test('a stop withdraws its request and leaves no process', async () => {
    const world = await useBackends(name, { child: [can('Approvals') ? tools.escalate('touch never') : silence()] });
    const id = await world.start('[[child]] Work.');
    await (can('Approvals') ? world.waitFor('asked') : world.asked('child'));
    world.conversation.stop(id);
    expect(await world.ended(id)).toMatchObject({ outcome: 'stopped' });
    expect(world.conversation.state.requests.size).toBe(0);
    expect(world.processes()).toEqual([]);
    expect(existsSync(join(world.workspace, 'never'))).toBe(false);
  });

  test('reads a message that comes while it works exactly once', async () => {
    const times = ({ raw }: ModelRequest) => raw.toString().split('Use tabs.').length - 1;
    const waiting = tools.run('touch started; until [ -e go ]; do sleep 0.1; done');
    const world = await useBackends(
      name,
      { child: [waiting, (request) => (times(request) ? 'Corrected.' : 'Unchanged.')] },
      full,
    );
    const id = await world.start('[[child]] Work.');
    await expect.poll(() => existsSync(join(world.workspace, 'started')), { timeout: 60_000 }).toBe(true);
    await world.conversation.send('Use tabs.', id);
    if (!inProcess && can('Messages join a running turn')) await expect.poll(() => world.eventsOf('delivered')).toHaveLength(2);
    writeFiles(world.workspace, { go: '' });
    expect(await world.ended(id)).toMatchObject({ outcome: 'done', text: 'Corrected.' });
    expect(world.from('child').map(times).filter(Boolean)).toEqual([1]);
    expect(world.eventsOf('turn').filter(({ agent }) => agent === id)).toHaveLength(can('Messages join a running turn') ? 1 : 2);
  });

  test('dies with a host that is killed, and resumes without repeating its work', async () => {
    const command = endlessCommand();
    let restarted = false;
    const world = await useBackends(
      name,
      {
        lead: [delegate('child', { run_in_background: false }), (request) => request.results[0]!],
        child: (request) =>
          restarted ? 'Resumed.' : request.step === 0 ? tools.run('echo once | tee -a runs') : tools.run(command.text),
      },
      full,
    );
    writeFiles(world.dataDir, { 'settings.json': JSON.stringify(Object.assign({}, ...world.settings)) });
    const host = startCli(['run', 'Go'], world);
    await expect.poll(command.isRunning, { timeout: 60_000 }).toBe(true);
    host.child.kill('SIGKILL');
    await expect.poll(world.processes).toEqual([]);
    expect(command.isRunning()).toBe(false);

    restarted = true;
    expect(await startCli(['run', '--continue'], world).ended).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('Resumed.'),
    });
    expect(readFileSync(join(world.workspace, 'runs'), 'utf8')).toBe('once\n');
    const resumed = world.from('child').at(-1)!;
    expect(resumed.text).toContain('once');
    expect(resumed.allResults.length > 0).toBe(can('Resumes its own session'));
    expect(world.processes()).toEqual([]);
  });

  test('is held to the preset', async () => {
    const outside = useFolderOutsideTmp();
    const [inner, outer] = [() => join(world.workspace, 'inner'), () => join(outside, 'outer')];
    const attempts = (path: () => string) => [() => tools.write(path(), 'x'), () => tools.run(`echo x > ${path()}`), 'Tried.'];
    const world = await useBackends(name, { inner: attempts(inner), outer: attempts(outer) }, { host: { interactive: false } });
    const { conversation } = world;
    conversation.setPreset('read-only');
    if (!can('Bound by the preset')) return expect(world.start('[[inner]] Write.')).rejects.toThrow('cannot confine');

    const id = await world.start('[[inner]] Write.');
    expect(await world.ended(id)).toMatchObject({ text: 'Tried.' });
    expect(existsSync(inner())).toBe(false);
    conversation.setPreset('workspace');
    for (const tag of ['inner', 'outer']) {
      await conversation.send(`[[${tag}]] Write now.`, id);
      expect(await world.ended(id)).toMatchObject({ text: 'Tried.' });
    }
    expect([existsSync(inner()), existsSync(outer())]).toEqual([true, false]);
  });

  test('runs on the model that is named, or is refused', async () => {
    const models = (baseUrl: string) => ({ other: { model: 'other', baseUrl } });
    const world = await useBackends(name, { child: ['Hello.'] });
    world.harness.refresh({ ...world.harness.settings, models: models(world.model.baseUrl) });
    const running = world.run('[[child]] Hi.', { model: 'other' });
    if (!can('Takes `model`')) return expect(running).rejects.toThrow('chooses its own model');
    expect(await running).toMatchObject({ outcome: 'done' });
    expect(world.from('child').map(({ body }) => body.model)).toEqual(['other']);
  });

  if (!can('Every token counted')) return;
  test('pauses at the budget, and goes on when allowed', async () => {
    let allowed = false;
    const spend = [tools.run('echo more'), usage({ input: 10_000, output: 10, cached: 0 })];
    const world = await useBackends(
      name,
      { child: () => (allowed ? 'Finished.' : spend) },
      { settings: { permissions: 'full', 'limits.tokens': 25_000 } },
    );
    const id = await world.start('[[child]] Loop.');
    const pause = await world.waitFor('asked', ({ ask }) => ask.kind === 'pause');
    await expect.poll(() => world.conversation.activity(id)?.note).toBe('paused');
    expect(world.from('child').length).toBeLessThanOrEqual(5);
    allowed = true;
    world.conversation.answer(pause.seq, { decision: 'allow' });
    expect(await world.ended(id)).toMatchObject({ outcome: 'done', text: 'Finished.' });
  });
});
