// A child on "another machine": `shoal acp` behind an sshd that the test starts on loopback.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { assetPath } from '../../src/system/assets';
import { startProgram } from '../support/cli';
import { systemEnv } from '../support/environment';
import { useFolder, writeFiles } from '../support/fixtures';
import { useHarness, useWorld } from '../support/harness';
import { byTag, call } from '../support/model';
import { endlessCommand, processesWith, PROVIDERS } from './providers';

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

/** Returns the arguments with which `ssh` reaches it. Its sessions get the variables in `env`. */
async function useSshd(env: Record<string, string | undefined>) {
  const folder = useFolder();
  const at = (name: string) => join(folder, name);
  for (const key of ['host', 'user']) execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', at(key)]);
  const port = await freePort();
  const variables = Object.entries(env).map(([name, value]) => `"${name}=${value}"`);
  const config = [
    `ListenAddress 127.0.0.1:${port}`,
    `HostKey ${at('host')}`,
    `AuthorizedKeysFile ${at('user.pub')}`,
    `SetEnv ${variables.join(' ')}`,
    'PasswordAuthentication no',
    'PermitUserRC no',
    'PidFile none',
    'StrictModes no',
  ];
  writeFiles(folder, { config: config.join('\n'), known: `[127.0.0.1]:${port} ${readFileSync(at('host.pub'), 'utf8')}` });
  // sshd wants this folder when it runs as root, and only its service creates it.
  if (process.getuid!() === 0) mkdirSync('/run/sshd', { recursive: true });
  const { output } = startProgram(['/usr/sbin/sshd', '-D', '-e', '-f', at('config')], { workspace: folder, env: systemEnv() });
  await expect.poll(() => output.stderr).toContain('Server listening');
  const options = ['BatchMode=yes', 'IdentitiesOnly=yes', `UserKnownHostsFile=${at('known')}`].flatMap((option) => [
    '-o',
    option,
  ]);
  return ['-F', 'none', '-i', at('user'), '-p', String(port), ...options, `${userInfo().username}@127.0.0.1`];
}

test('a child works in its own folder over ssh, within the limits, and is resumed after the connection ends', async () => {
  const { run, write, escalate } = PROVIDERS.shoal;
  const command = endlessCommand();
  const deeper = call('subagent', { description: 'Deeper', prompt: 'Work.' });
  const remote = await useWorld(
    byTag({
      child: [[write('made.txt', 'made'), escalate('touch approved'), deeper], 'Done there.'],
      wait: [run(command.text)],
      more: ['Still here.'],
    }),
  );
  const args = [...(await useSshd(remote.env)), process.execPath, assetPath('cli.js'), 'acp', '--set', 'permissions=full'];
  const settings = { maxDepth: 1, acpAgents: { far: { command: 'ssh', args, cwd: remote.workspace } } };
  const local = await useHarness(() => 'Unused.', { settings, host: { interactive: true } });
  const { conversation } = local;

  await conversation.start({ label: 'Far', agent: 'far', prompt: '[[child]] Work.' });
  conversation.answer((await local.waitFor('asked')).seq, { decision: 'allow' });
  await conversation.idle();
  expect(conversation.result('a1')).toMatchObject({ outcome: 'done', text: 'Done there.' });
  const has = (folder: string) => ['made.txt', 'approved'].map((name) => existsSync(join(folder, name)));
  expect([has(remote.workspace), has(local.workspace)]).toEqual([
    [true, true],
    [false, false],
  ]);
  expect(remote.model.requests[1]!.results[2]).toContain('maxDepth, which is 1');
  expect(conversation.state.spent.input).toBe(remote.model.usage.input);

  await conversation.send('[[wait]]', 'a1');
  await expect.poll(command.isRunning).toBe(true);
  for (const { pid } of processesWith(local.home).filter((each) => each.command[0]!.endsWith('/ssh')))
    process.kill(pid, 'SIGKILL');
  await conversation.idle();
  expect(conversation.result('a1')).toMatchObject({ outcome: 'failed', error: expect.stringContaining('killed by SIGKILL') });
  await expect.poll(() => processesWith(remote.dataDir)).toEqual([]);

  await conversation.send('[[more]]', 'a1');
  await conversation.idle();
  expect(conversation.result('a1')).toMatchObject({ text: 'Still here.' });
  expect(remote.model.from('more')[0]!.allResults.length).toBeGreaterThan(0);
});
