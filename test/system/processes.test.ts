import { spawn } from 'node:child_process';
import { chmodSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { buildSync } from 'esbuild';
import { expect, onTestFinished, test } from 'vitest';
import { assetPath } from '../../src/system/assets';
import { findProgram, scrubbedEnv, startProgram } from '../../src/system/processes';
import { useFolder } from '../support/fixtures';

const env = { PATH: process.env.PATH };

/** Prints five ids: a child, one that ignores SIGTERM, one in its own session, a daemon, and one with an empty environment. */
const BROOD = `
  sleep 300 & echo $!
  (trap '' TERM; exec sleep 300) & echo $!
  setsid sleep 300 & echo $!
  (setsid sleep 300 >/dev/null 2>&1 & echo $!)
  (trap '' TERM; exec env -i setsid sleep 300) & echo $!
  wait`;

function alive(pid: number) {
  try {
    return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}

async function firstIds(input: NodeJS.ReadableStream, count: number) {
  const ids: number[] = [];
  for await (const line of createInterface({ input })) if (ids.push(Number(line)) === count) break;
  input.resume();
  expect(ids.filter(alive)).toHaveLength(count);
  return ids;
}

test('kill ends every descendant, wherever it has gone, and no other program', async () => {
  const bystander = await startProgram('sleep', ['300'], { env });
  onTestFinished(() => bystander.kill());
  const program = await startProgram('sh', ['-c', BROOD], { env });
  const ids = await firstIds(program.stdout, 5);
  await program.kill();
  expect([program.pid, ...ids].filter(alive)).toEqual([]);
  expect(await program.exited).toEqual({ code: null, signal: 'SIGTERM' });
  expect(alive(bystander.pid)).toBe(true);
});

test('what a program leaves running ends with it, and does not hold its output open', async () => {
  const program = await startProgram('sh', ['-c', 'setsid sleep 300 & echo $!; exit 3'], { env });
  const left = Number(await text(program.stdout));
  expect(await program.exited).toEqual({ code: 3, signal: null });
  await expect.poll(() => alive(left)).toBe(false);
});

test('nothing outlives a host that is killed with SIGKILL', async () => {
  const outfile = join(useFolder(), 'host.cjs');
  buildSync({
    stdin: {
      contents: `require('./src/system/processes').startProgram('sh', ['-c', ${JSON.stringify(BROOD)}], { env: process.env })
        .then((program) => program.stdout.pipe(process.stdout));`,
      resolveDir: process.cwd(),
    },
    define: { 'import.meta.url': JSON.stringify(`file://${assetPath('host.js')}`) },
    bundle: true,
    platform: 'node',
    outfile,
  });
  const host = spawn(process.execPath, [outfile], { env, stdio: ['ignore', 'pipe', 'inherit'] });
  onTestFinished(() => void host.kill('SIGKILL'));
  const ids = await firstIds(host.stdout, 5);
  host.kill('SIGKILL');
  await expect.poll(() => ids.filter(alive)).toEqual([]);
});

test('a program that cannot start is explained', async () => {
  await expect(startProgram('/no/such/program', [], { env })).rejects.toMatchObject({
    code: 'ENOENT',
    message: 'Could not start /no/such/program: it was not found.',
  });
  await expect(startProgram('sh', [], { env, cwd: '/no/such/folder' })).rejects.toThrow('/no/such/folder does not exist');
});

test('secrets leave the environment, and names that only resemble them stay', () => {
  const kept = { PATH: '/bin', TOKENIZERS_PARALLELISM: '1', KEYTIMEOUT: '1', GIT_CONFIG_KEY_0: 'a.b' };
  const secrets = { SHOAL_API_KEY: 'a', ANTHROPIC_AUTH_TOKEN: 'b', AWS_SECRET_ACCESS_KEY: 'c', openai_apikey: 'd', MINE: 'e' };
  expect(scrubbedEnv({ ...kept, ...secrets, ELECTRON_RUN_AS_NODE: '1', UNSET: undefined }, ['MINE'])).toEqual(kept);
});

test('programs are found on absolute entries of PATH only', async () => {
  const folder = useFolder({ tool: '#!/bin/sh\n' });
  chmodSync(join(folder, 'tool'), 0o755);
  expect(await findProgram('tool', { PATH: `/nowhere:${folder}/` })).toBe(join(folder, 'tool'));
  expect(await findProgram(join(folder, 'tool'), {})).toBe(join(folder, 'tool'));
  expect(await findProgram('vitest', { PATH: 'node_modules/.bin' })).toBeUndefined();
});
