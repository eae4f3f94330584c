import { join } from 'node:path';
import { expect, test } from 'vitest';
import { assetPath } from '../../src/system/assets';
import { startProgram } from '../support/cli';
import { useFolder } from '../support/fixtures';
import { useHarness, useWorld } from '../support/harness';
import { call } from '../support/model';
import { report, scale, time } from './report';

const AGENTS = 1000;
const SCHEMA = { type: 'object', properties: { n: { type: 'integer' } }, required: ['n'] };

/** Loaded into the CLI, whose own figures include the script's thread. */
const METER = `
const delay = require('node:perf_hooks').monitorEventLoopDelay();
delay.enable();
process.on('exit', () => {
  const { maxRSS, userCPUTime, systemCPUTime } = process.resourceUsage();
  console.error('\\n' + JSON.stringify([maxRSS / 1024, (userCPUTime + systemCPUTime) / 1000, delay.max / 1e6]));
});`;

test.each([
  ['1,000-agent workflow', undefined],
  ['1,000-agent workflow with a schema', SCHEMA],
])('%s', async (name, schema) => {
  const script = `const all = await parallel(Array.from({ length: ${AGENTS} }, (_, n) => () => agent('[[child]] ' + n, args)));
    return all.filter(Boolean).length;`;
  const world = await useWorld(
    (request) => {
      if (request.tag === 'child') return schema ? call('structured_output', { n: 1 }) : 'Done.';
      return request.step === 0 ? call('workflow', { script, meta: { name }, args: { schema } }) : request.news;
    },
    { model: { strict: false, record: false }, files: { 'AGENTS.md': 'Keep answers short.' } },
  );
  const meter = join(useFolder({ 'meter.cjs': METER }), 'meter.cjs');
  const settings = ['--set', 'tools.workflow=true', '--set', `limits.agents=${AGENTS}`];
  const start = performance.now();
  const { stdout, stderr } = await startProgram(
    [process.execPath, '-r', meter, assetPath('cli.js'), 'run', ...settings, 'Go'],
    world,
  ).ended;
  const elapsed = performance.now() - start;

  expect(stdout).toContain(`${AGENTS} of ${AGENTS} agents done`);
  const [peakMb, cpuMs, stallMs] = JSON.parse(stderr.trim().split('\n').at(-1)!);
  report(`${name}: time`, elapsed, 'ms', { atMost: 5000 });
  report(`${name}: CPU time`, cpuMs, 'ms');
  report(`${name}: peak memory`, peakMb, 'MB', { atMost: 250 });
  report(`${name}: longest stall`, stallMs, 'ms');
});

test('a ralph round in a large workspace', async () => {
  const count = 20_000 * scale;
  const files = Object.fromEntries(Array.from({ length: count }, (_, n) => [`src/${n % 200}/${n}.ts`, `${n}`]));
  const handoff = call('structured_output', { status: 'continue', summary: '', evidence: [], nextSteps: [] });
  const { conversation } = await useHarness(({ tools, news }) => (tools.includes('structured_output') ? handoff : news), {
    files,
  });
  const elapsed = await time(async () => {
    await conversation.runTool('ralph', { objective: 'Look' }, 'Look');
    await conversation.idle();
  });
  expect(conversation.result()!.text).toContain('no progress after 3 rounds');
  report(`ralph: one round's overhead with ${count.toLocaleString('en')} files`, elapsed / 3, 'ms');
});
