// 2,000 agents under random refusals, cut streams, interrupts, reloads and kills.
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { createHarness } from '../../src/sdk';
import { assetPath } from '../../src/system/assets';
import { checkLog } from '../core/log-invariants';
import { commitAll, git } from '../support/git';
import { startProgram } from '../support/cli';
import { useFolder } from '../support/fixtures';
import { useWorld } from '../support/harness';
import { call, cut, fail, type ModelRequest, type Reply } from '../support/model';
import { report } from './report';

const ROUNDS = 20;
const CHILDREN = 100;
/** The rounds after these are not killed, so that one process shows how its memory moves. */
const KILLED_ROUNDS = 12;
/** By the end of this round, that process has loaded and run all its code. */
const WARM_ROUND = 14;
/** An ended agent keeps its row in the state and its events' offsets, about 3 KB. Lists and tables grow in jumps, hence the margin. */
const MOST_KB_WHILE_OPEN = 4;
/** Not 0, since the engine's own tables grow too as code warms up. */
const MOST_KB_ONCE_CLOSED = 0.75;
const SLEEP = 'sleep 86399.25';
const pick = (below: number) => Math.floor(Math.random() * below);

/** The bytes of objects, strings and buffers in a heap snapshot. Compiled code grows as it warms up, and is left out. */
function dataIn(path: string): number {
  const { snapshot, nodes } = JSON.parse(readFileSync(path, 'utf8'));
  const { node_fields: fields, node_types: types } = snapshot.meta;
  const [type, size, code] = [fields.indexOf('type'), fields.indexOf('self_size'), types[0].indexOf('code')];
  let bytes = 0;
  for (let at = 0; at < nodes.length; at += fields.length) if (nodes[at + type] !== code) bytes += nodes[at + size];
  return bytes;
}

function work(request: ModelRequest): Reply {
  if (request.tools.length === 0) return 'Notes.';
  const [kind, round, index] = request.tag.split(':');
  if (kind === 'round') {
    const missing = Array.from({ length: CHILDREN }, (_, k) => k).filter((k) => !request.raw.includes(`[[child:${round}:${k}]]`));
    const start = (k: number) =>
      call('subagent', {
        description: `Child ${k}`,
        prompt: `[[child:${round}:${k}]] Work.`,
        run_in_background: k % 3 > 0,
        ...(k < 2 && { isolation: 'worktree' }),
      });
    return missing.length > 0 ? missing.map(start) : 'Waiting, or done.';
  }
  const k = Number(index);
  if (k < 2 && !request.allResults.some((result) => !result.startsWith('Error')))
    return call('write', { file_path: `made/${round}-${k}.txt`, content: 'made\n' });
  if (request.step === 0 && k % 25 === 5) return call('bash', { command: SLEEP, description: 'Serve', run_in_background: true });
  const job = /background job (j\d+)/.exec(request.results[0] ?? '')?.[1];
  if (job) return call('job_kill', { job_id: job });
  return request.step < 3 ? call('read', { file_path: 'a.txt' }) : `answer-${round}-${k}-${pick(1e9)}`;
}

test('soak', { timeout: 1_200_000 }, async () => {
  const faults = { refusals: 0, cuts: 0, kills: 0 };
  const script = (request: ModelRequest): Reply => {
    const dice = pick(100);
    if (dice === 0) return (faults.refusals++, fail(429, 'Slow down', { headers: { 'retry-after-ms': '20' } }));
    const parts = [work(request)].flat();
    return dice < 3 ? (faults.cuts++, [...parts.slice(0, pick(parts.length + 1)), cut({ cleanly: dice === 1 })]) : parts;
  };
  const world = await useWorld(script, { files: { 'a.txt': 'alpha\n'.repeat(50) }, model: { record: false } });
  commitAll(world.workspace);
  const host = (...args: (string | number)[]) =>
    startProgram([process.execPath, join(import.meta.dirname, 'soak-host.mjs'), assetPath('sdk.js'), ...args.map(String)], world);
  let said = '';
  for (let code: number | null = null; code === null;) {
    const { child, ended } = host(KILLED_ROUNDS);
    void sleep(1000 + pick(3000)).then(() => child.kill('SIGKILL') && faults.kills++);
    const end = await ended;
    expect([end.stderr, end.code ?? 0]).toEqual(['', 0]);
    code = end.code;
    said += end.stdout;
  }
  const snapshots = useFolder();
  const last = await host(ROUNDS, WARM_ROUND, snapshots).ended;
  expect([last.stderr, last.code]).toEqual(['', 0]);

  const harness = createHarness({ cwd: world.workspace, env: world.env });
  const conversation = await harness.open((await harness.list())[0]!.id);
  checkLog(conversation);
  const { agents } = conversation.state;
  const interrupted = [...agents.values()].filter(({ lastEnd }) => lastEnd?.outcome === 'stopped').length;
  const isolated = [...agents.values()].filter(({ isolation }) => isolation);
  await harness.dispose();
  expect(agents.size).toBeGreaterThanOrEqual(ROUNDS * CHILDREN * 0.98);
  expect(isolated.map(({ worktree }) => worktree?.state)).toEqual(isolated.map(() => 'merged'));
  const made = readdirSync(join(world.workspace, 'made'));
  expect(made.filter((name) => name.endsWith('.txt'))).toHaveLength(isolated.length);
  expect
    .soft(
      made.filter((name) => !name.endsWith('.txt')),
      'what killed merges left behind',
    )
    .toEqual([]);
  expect(git(world.workspace, 'worktree', 'list').trim().split('\n')).toHaveLength(1);
  await expect.poll(() => execFileSync('ps', ['-eo', 'args'], { encoding: 'utf8' })).not.toContain(SLEEP);

  report('soak: agents', agents.size - 1, '');
  for (const [name, count] of Object.entries({
    ...faults,
    interrupts: interrupted,
    reloads: (said + last.stdout).split('reload').length - 1,
  }))
    report(`soak: ${name}`, count, '');
  report('soak: files open at the end', JSON.parse(last.stdout.trim().split('\n').at(-1)!).files, '');

  const heap = (name: string) => dataIn(join(snapshots, name));
  const growth = (state: string) =>
    (heap(`${state}-after`) - heap(`${state}-before`)) / 1000 / (CHILDREN * (ROUNDS - WARM_ROUND));
  const [open, closed] = [growth('open'), growth('closed')];
  report('soak: data in the heap after the last round', heap('open-after') / 1e6, 'MB');
  report('soak: kept for each ended agent while its conversation is open', open, 'KB', { atMost: MOST_KB_WHILE_OPEN });
  report('soak: kept for each ended agent once that is closed', closed, 'KB', { atMost: MOST_KB_ONCE_CLOSED });
  expect(open).toBeLessThan(MOST_KB_WHILE_OPEN);
  expect(closed).toBeLessThan(MOST_KB_ONCE_CLOSED);
});
