import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { downloadClaudeSdk } from '../../src/system/claude-sdk-download';
import { chatPage } from '../e2e/chat-page';
import { useEditor } from '../support/editor';
import { systemEnv } from '../support/environment';
import { useFolder, useModel } from '../support/fixtures';
import { call, gate, hold } from '../support/model';
import { CLAUDE_SDK, offline } from './peers';
import { PROVIDERS, scriptOf } from './providers';

const { version } = JSON.parse(readFileSync(join(CLAUDE_SDK, 'package.json'), 'utf8'));

const archive = readFileSync(join(CLAUDE_SDK, `../../../anthropic-ai-claude-agent-sdk-${version}.tgz`));

/** A registry that has only the SDK, in the version that these tests run. */
async function useRegistry(served = archive) {
  const name = '@anthropic-ai/claude-agent-sdk';
  const integrity = `sha512-${createHash('sha512').update(archive).digest('base64')}`;
  const server = createServer(({ url = '', headers }, response) => {
    const versions = { [version]: { name, version, dist: { integrity, tarball: `http://${headers.host}/sdk.tgz` } } };
    if (url === '/sdk.tgz') response.end(served);
    else if (decodeURIComponent(url) === `/${name}`) response.end(JSON.stringify({ name, versions }));
    else response.writeHead(404).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return { npm_config_fetch_retries: '0', npm_config_registry: `http://127.0.0.1:${(server.address() as AddressInfo).port}/` };
}

test('a failed install says why, and leaves nothing', async () => {
  const storage = useFolder();
  const install = (env: Record<string, string | undefined>) =>
    downloadClaudeSdk(storage, { env, roots: [] }, new AbortController().signal);
  const registry = await useRegistry(Buffer.from('Something else'));
  await expect(install({ ...systemEnv(), ...registry, HOME: useFolder() })).rejects.toThrow(
    /npm failed \(.*(EINTEGRITY|TAR_BAD_ARCHIVE)/,
  );
  await expect(install({ PATH: useFolder() })).rejects.toThrow(/npm was not found.*backends\.claude-code\.sdk/);
  expect(readdirSync(storage)).toEqual([]);
});

test('the SDK installs with one click, and three kinds of child work in one card', async () => {
  const rest = gate();
  const child = (description: string, tag: string, agent?: string) =>
    call('subagent', { description, prompt: `[[${tag}]] ${description}.`, agent });
  const model = await useModel(
    scriptOf({
      hello: ['Hello from Claude Code.'],
      second: [
        PROVIDERS.shoal.run('command -v node || echo no node'),
        ({ results }) => `The second Shoal found ${results[0]!.split('\n')[0]}.`,
      ],
      lead: [
        [
          child('Map the parser', 'own'),
          child('Run the tests', 'codex', 'codex'),
          child('Update the docs', 'claude', 'claude-code'),
        ],
        'Waiting for all three.',
        'All three are done.',
      ],
      own: [call('read', { file_path: 'parser.ts' }), [hold(rest), 'It has one function.']],
      codex: [PROVIDERS.codex.run('echo 12 passed'), ['The tests ', hold(rest), 'pass.']],
      claude: [PROVIDERS['claude-code'].run('touch docs.md'), [hold(rest), 'The docs are updated.']],
    }),
  );
  const place = { origin: model.origin, apiKey: model.apiKey, home: useFolder() };
  const editor = await useEditor({
    model,
    files: { 'parser.ts': 'export function parse() {}\n' },
    env: await useRegistry(),
    settings: {
      'shoal.backends.codex': offline.codex(place),
      'shoal.backends.claude-code': offline['claude-code'](place),
      'shoal.backends.dsh': { command: 'dsh-is-not-here' },
      'shoal.backends.shoal': { env: { PATH: useFolder() } },
      'shoal.acpAgents': { opencode: { ...offline.opencode(place), args: ['acp'] } },
    },
  });
  const chat = await chatPage(editor);

  await editor.palette('Shoal: New Subagent');
  await editor.quickPickRows.filter({ hasText: /opencode.*unconfined/ }).waitFor();
  await editor.screenshot('backends picker');
  await editor.pick('install the Claude Agent SDK');
  await editor.toast('The Claude Agent SDK is installed.').waitFor();
  await editor.page.getByText('New Subagent: claude-code').waitFor();
  await editor.answer('[[hello]] Say hello.');
  await chat.answer('Hello from Claude Code.').waitFor();

  await editor.palette('Shoal: New Subagent');
  await editor.pick('A second Shoal');
  await editor.page.getByText('New Subagent: shoal').waitFor();
  await editor.answer('[[second]] Look for Node.');
  // With nothing on its PATH it has no sandbox either, so it asks.
  await chat.tool('command -v node', 'waiting').waitFor();
  await chat.decide('command -v node', 'Allow');
  await chat.answer('The second Shoal found no node.').waitFor();

  await editor.command('shoal.newConversation');
  await chat.part('intro').waitFor();
  await chat.send('Split the work three ways');
  await chat.row('Update the docs', 'waiting').waitFor();
  await model.waitFor(({ tag, step }) => tag === 'codex' && step === 1);
  for (const label of ['Map the parser', 'Run the tests']) await chat.row(label, 'running').waitFor();
  expect(await chat.card().count()).toBe(1);
  await editor.screenshot('backends card');
  await chat.decide('Update the docs', 'Allow');
  await expect.poll(() => existsSync(join(editor.workspace, 'docs.md'))).toBe(true);

  await chat.open('Run the tests');
  await chat.tool('echo 12 passed', 'done').waitFor();
  await chat.answer('The tests').waitFor();
  rest.open();
  await chat.answer('The tests pass.').waitFor();
  await editor.screenshot('backends transcript');
  await chat.backToLead();
  await chat.answer('All three are done.').waitFor();
  expect(await chat.row(undefined, 'done').count()).toBe(3);
});
