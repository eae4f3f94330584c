import type { RequestListener } from 'node:http';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect } from 'vitest';
import { assetPath } from '../../../src/system/assets';
import { useServer } from '../../shell/support';
import { startProgram } from '../../support/cli';
import { type Files, useFolder, writeFiles } from '../../support/fixtures';
import { useWorld } from '../../support/harness';
import { call, pace, type Reply } from '../../support/model';

const HEAP_MB = 256;
const KILL_AFTER_MS = 60_000;

/** What one run of the built product is given. */
export interface Input {
  files?: Files;
  /** In the data folder. */
  data?: Files;
  settings?: Record<string, unknown>;
  /** The lead's replies, in order. */
  replies?: Reply[];
  /** Each child's replies. */
  child?: Reply[];
  /** A server whose page the lead fetches. */
  web?: RequestListener;
  /** The source of a message for the SDK's `run`, for what no command line can hold. */
  message?: string;
  /** What a client sends to `shoal acp`. */
  acp?: Uint8Array;
  /** Damages what a first run has stored, before it is continued. */
  damage?(dataDir: string): void;
}

/** On Linux, `maxRSS` starts from what the parent held when it forked. */
const METER = `const fs = require('node:fs');
if (require('node:worker_threads').isMainThread) process.on('exit', () => {
  const { maxRSS, userCPUTime, systemCPUTime } = process.resourceUsage();
  const peak = process.platform === 'linux' ? /VmHWM:\\s*(\\d+)/.exec(fs.readFileSync('/proc/self/status', 'utf8'))[1] : maxRSS;
  fs.writeSync(2, '\\nused ' + peak / 1024 + ' ' + (userCPUTime + systemCPUTime) / 1000);
});`;

const sdkProgram = (message: string) => `import { createHarness } from '${pathToFileURL(assetPath('sdk.js'))}';
  const harness = createHarness({ settings: { model: 'm', models: { m: { model: 'm', baseUrl: process.env.SHOAL_BASE_URL, images: true } } } });
  await harness.create().run(${message}).catch((error) => console.error(error.message));
  await harness.dispose();`;

/** Fails unless the product ends by itself within the caps. `said` is all that the user and the models were told. */
export async function runCapped({ files, data = {}, settings, child = [], web, message, acp, damage, ...input }: Input) {
  const replies = web ? [call('web_fetch', { url: await useServer(web) })] : (input.replies ?? []);
  const told: string[] = [];
  const world = await useWorld(
    ({ tag, step, news }) => {
      told.push(news);
      return [pace({ chunkChars: 60_000 }), (tag === 'lead' ? replies : child)[step] ?? 'Done.'].flat();
    },
    { files, model: { strict: false, record: false } },
  );
  writeFiles(world.dataDir, data);
  const node = [process.execPath, `--max-old-space-size=${HEAP_MB}`, '-r', join(useFolder({ 'meter.cjs': METER }), 'meter.cjs')];
  const sets = Object.entries({ permissions: 'full', 'tools.workflow': true, ...settings });
  const cli = [assetPath('cli.js'), 'run', ...sets.flatMap(([key, value]) => ['--set', `${key}=${JSON.stringify(value)}`]), 'Go'];
  if (damage) {
    await startProgram([...node, ...cli], world).ended;
    damage(world.dataDir);
    cli.push('--continue');
  }
  const program = message ? ['--input-type=module', '-e', sdkProgram(message)] : acp ? [assetPath('cli.js'), 'acp'] : cli;
  const running = startProgram([...node, ...program], world, 'open');
  running.child.stdin!.on('error', () => undefined).end(acp);
  const timer = setTimeout(() => running.child.kill('SIGKILL'), KILL_AFTER_MS);
  const { stdout, stderr } = await running.ended;
  clearTimeout(timer);
  const [, peakMb, cpuMs] = /\nused (\S+) (\S+)$/.exec(stderr) ?? [];
  expect(peakMb, `It ran out of time or memory. ${stderr.slice(-500)}`).toBeDefined();
  const said = [stdout, stderr, ...told].join('\n');
  expect(/.{0,200}call stack size.*/.exec(said)?.[0]).toBeUndefined();
  return { said, peakMb: Number(peakMb), cpuMs: Number(cpuMs) };
}
