import { execFileSync } from 'node:child_process';
import { createWriteStream, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import type { Host } from '../../src/core/host';
import { resolveDefinition } from '../../src/plugins/mcp/variables';
import { useFolder } from '../support/fixtures';

async function variablesIn(root: string, envFile: string, signal = new AbortController().signal) {
  const definition = { command: 'server', args: [], env: {}, headers: {}, envFile };
  const host = { env: { HOME: root, PATH: process.env.PATH }, roots: [root] } as Partial<Host> as Host;
  return (await resolveDefinition(host, { name: 'one', root, inputs: [], definition }, signal)).env;
}

test.skipIf(process.platform === 'win32')('an envFile may be a pipe, as password managers make it, or /dev/null', async () => {
  const root = useFolder();
  execFileSync('mkfifo', [join(root, '.env')]);
  createWriteStream(join(root, '.env')).end('A=dummy\n');
  expect(await variablesIn(root, '.env')).toEqual({ A: 'dummy' });
  expect(await variablesIn(root, '/dev/null')).toEqual({});
});

test.skipIf(process.platform === 'win32')('the wait for a pipe that nobody writes can be ended, and is named', async () => {
  const root = useFolder();
  execFileSync('mkfifo', [join(root, '.env')]);
  await expect(variablesIn(root, '.env', AbortSignal.timeout(50))).rejects.toThrow('Nothing was written to the pipe');
});

test('an envFile over 1 MB is refused', async () => {
  const root = useFolder();
  writeFileSync(join(root, '.env'), '#'.repeat(1_000_001));
  await expect(variablesIn(root, '.env')).rejects.toThrow('at most 1 MB');
});
