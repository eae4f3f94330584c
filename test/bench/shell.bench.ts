import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { runCommand } from '../../src/system/shell';
import { useHarness } from '../support/harness';
import { report, scale, time } from './report';

async function useContext(permissions: string, files = {}) {
  const { conversation, workspace } = await useHarness(() => '', { settings: { permissions }, files });
  const ctx = conversation.contextOf('lead');
  const run = async (command: string) => expect((await runCommand(ctx, { command })).exitCode).toBe(0);
  await run('true');
  return { ctx, workspace, run };
}

test('a command that does nothing', async () => {
  const folders = 5000 * scale;
  const large = Object.fromEntries(Array.from({ length: folders }, (_, k) => [`p${k % 50}/m${k}/a.ts`, '']));
  const cases = [
    ['unconfined', await useContext('full')],
    ['in the sandbox', await useContext('workspace')],
    [`in the sandbox, among ${folders} folders`, await useContext('workspace', large)],
  ] as const;
  report(
    'for comparison, a bare bash -c true',
    await time(() => promisify(execFile)('bash', ['--norc', '-c', 'true']), 31),
    'ms',
  );
  for (const [name, { run }] of cases) report(`bash: true, ${name}`, await time(() => run('true'), 31), 'ms', { atMost: 50 });
});

test('long output', async () => {
  const { run } = await useContext('workspace');
  const delay = monitorEventLoopDelay();
  const before = process.memoryUsage.rss();
  let peak = before;
  const sampler = setInterval(() => (peak = Math.max(peak, process.memoryUsage.rss())), 10);
  delay.enable();
  const name = `bash: ${200 * scale} MB of output`;
  report(name, await time(() => run(`yes | head -c ${200 * scale}000000`)), 'ms');
  delay.disable();
  clearInterval(sampler);
  report(`${name}, added memory`, (peak - before) / 1e6, 'MB', { atMost: 100 });
  report(`${name}, longest stall`, delay.max / 1e6, 'ms', { atMost: 50 });
});

test('the gate', async () => {
  const { ctx, workspace } = await useContext('workspace', { 'src/a.ts': '' });
  for (const kind of ['read', 'write'] as const) {
    report(
      `gate: a ${kind} in the workspace`,
      await time(() => ctx.permit({ kind, path: join(workspace, 'src/a.ts') }), 501),
      'ms',
      { atMost: 1 },
    );
  }
});
