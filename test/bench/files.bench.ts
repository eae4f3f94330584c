import { appendFileSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { expect, test } from 'vitest';
import { turnChanges } from '../../src/system/changes/undo';
import { commitAll, git } from '../support/git';
import { edit, numbered, read, useAgents } from '../files/support';
import { useFolder } from '../support/fixtures';
import { call, type Call } from '../support/model';
import { median, report, scale, time } from './report';

const RUNS = 5;
const count = 10_000 * scale;
const sources = () =>
  Object.fromEntries(
    Array.from({ length: count }, (_, k) => [`src/${k % 200}/${k}.ts`, `export const name${k} = 1;\n${numbered(200)}`]),
  );

/** From the call's passing the gate to its result. */
async function timeCall(agents: Awaited<ReturnType<typeof useAgents>>, made: Call, expected: string) {
  expect(await agents.one(made)).toContain(expected);
  return agents.eventsOf('result').at(-1)!.at - agents.eventsOf('begin').at(-1)!.at;
}

async function repeat(measure: (run: number) => Promise<number>) {
  const times = [];
  for (let run = 0; run < RUNS; run++) times.push(await measure(run));
  return median(times);
}

async function longestStall(work: () => Promise<unknown>) {
  const delay = monitorEventLoopDelay({ resolution: 1 });
  delay.enable();
  await work();
  delay.disable();
  return delay.max / 1e6;
}

test('a large repository', async () => {
  const agents = await useAgents({ files: sources() });
  const { workspace, eventsOf } = agents;
  commitAll(workspace);
  report(
    `grep in ${count} files`,
    await repeat(() => timeCall(agents, call('grep', { pattern: 'name9999\\b' }), '9999.ts')),
    'ms',
  );
  report(`glob in ${count} files`, await repeat(() => timeCall(agents, call('glob', { pattern: '**/*.ts' }), 'files')), 'ms');

  appendFileSync(agents.path('src/0/0.ts'), 'uncommitted\n');
  const [plain, started, merged]: [number[], number[], number[]] = [[], [], []];
  for (let run = 0; run < RUNS; run++) {
    const folder = join(useFolder(), 'plain');
    plain.push(await time(() => git(workspace, 'worktree', 'add', '--detach', folder)));
    git(workspace, 'worktree', 'remove', folder);
    expect(await agents.one(agents.isolated(agents.plan(edit(`src/${run}/${run}.ts`, 'export', '// export')).prompt))).toContain(
      'are merged',
    );
    const own = ({ agent }: { agent: string }) => agent === `a${run + 1}`;
    started.push(eventsOf('step').find(own)!.at - eventsOf('begin').findLast(({ agent }) => agent === 'lead')!.at);
    merged.push(eventsOf('ended').find(own)!.at - eventsOf('turn-end').find(own)!.at);
  }
  report(`isolated child's start in ${count} files`, median(started), 'ms');
  report('… against git worktree add', median(started) / median(plain), '×', { atMost: 1.5 });
  report('merging and removing that worktree', median(merged), 'ms');
});

test('a 10 MB file', async () => {
  const lines = 200_000;
  const text = Array.from({ length: lines }, (_, k) => `const value${k} = 'some text to fill the line';\n\n`).join('');
  const agents = await useAgents({ files: { 'big.js': text } });
  const change = (k: number) => timeCall(agents, edit('big.js', `value${k} =`, `changed${k} =`), 'Edited');
  const stall = await longestStall(async () => report('edit of a 10 MB file', await repeat((run) => change(run * 40_000)), 'ms'));
  report('… longest stall', stall, 'ms', { atMost: 100 });
  await agents.child('Other', edit('big.js', 'value7 =', 'other ='), edit('big.js', `value${lines - 1} =`, 'last ='));
  const undo = async () => expect((await turnChanges(agents.conversation, { agent: 'a1' }, 'undo')).done).toHaveLength(1);
  await change(100_001);
  await change(3);
  const undoStall = await longestStall(async () => report('undo in it, with later edits all over', await time(undo), 'ms'));
  report('… longest stall of that undo', undoStall, 'ms', { atMost: 100 });
});

test('undo of many files', async () => {
  const names = Array.from({ length: 200 * scale }, (_, k) => `${k}.txt`);
  const agents = await useAgents({ files: Object.fromEntries(names.map((name) => [name, numbered(200)])) });
  await agents.lead(names.map((name) => edit(name, 'line 100\n', 'changed\n')));
  for (const name of names) appendFileSync(agents.path(name), 'the user\n');
  const undo = async () => expect((await turnChanges(agents.conversation, {}, 'undo')).done).toHaveLength(names.length);
  report(`undo of ${names.length} files`, await time(undo), 'ms');
});

test('a 200 MB output', async () => {
  const agents = await useAgents();
  await agents.lead();
  const { outputs } = agents.conversation.log.file;
  mkdirSync(outputs, { recursive: true });
  for (let k = 0; k < 200; k++) appendFileSync(join(outputs, 'big.txt'), `${'x'.repeat(99)}\n`.repeat(10_000));
  const last = read(join(outputs, 'big.txt'), { offset: 2_000_000 });
  const stall = await longestStall(async () =>
    report('read the last line of 200 MB', await timeCall(agents, last, '2000000\tx'), 'ms'),
  );
  report('… longest stall of that read', stall, 'ms', { atMost: 100 });
});
