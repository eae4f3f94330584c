import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, test, vi } from 'vitest';
import type { Problem } from '../../src/core/host';
import { listRules, removeRule } from '../../src/system/policy/rules';
import { isAlive } from '../external/fake';
import { uniqueSleep, useAgent, useServer, useTimers } from '../shell/support';
import { runCli, startCli, startProgram } from '../support/cli';
import { writeFiles } from '../support/fixtures';
import { type SetupOptions, useWorld } from '../support/harness';
import { call, silence } from '../support/model';

const EVERYTHING = resolve('node_modules/@modelcontextprotocol/server-everything/dist/index.js');
const SMALL = { command: 'node', args: [resolve('test/mcp/small-server.mjs')] };
const FULL = { settings: { permissions: 'full' } };
const config = (mcpServers: object) => ({ '.mcp.json': JSON.stringify({ mcpServers }, undefined, 2) });

function childrenOf(parent: number) {
  const isChild = (pid: number) => {
    try {
      return readFileSync(`/proc/${pid}/status`, 'utf8').includes(`\nPPid:\t${parent}\n`);
    } catch {
      return false;
    }
  };
  return readdirSync('/proc').map(Number).filter(isChild);
}

async function useMcp(servers: object, options: SetupOptions = {}) {
  const reported = { problems: [] as Problem[] };
  const report = (source: string, problems: Problem[]) => void (source === 'mcp' && (reported.problems = problems));
  const agent = await useAgent({
    ...options,
    files: { ...config(servers), ...options.files },
    host: { report, ...options.host },
  });
  const path = join(agent.workspace, 'starts');
  const starts = () => (existsSync(path) ? readFileSync(path, 'utf8').trim().split('\n') : []);
  const offered = () => agent.model.requests.at(-1)!.tools.filter((name) => name.startsWith('mcp__'));

  /** Agrees to the servers, and returns once each has started or failed, however slow the machine is. */
  async function agree(decision: 'allow' | 'always' = 'allow') {
    agent.user.answer = { decision };
    await agent.conversation.run('Hi');
    await vi.waitUntil(
      () => reported.problems.length || agent.harness.tools.list().some(({ name }) => name.startsWith('mcp__')),
      30_000,
    );
  }
  return { ...agent, reported, starts, offered, agree };
}

test('a published server works over stdio, with its variables and without model keys', async () => {
  const everything = {
    type: 'stdio',
    command: 'node',
    args: [EVERYTHING],
    envFile: '.env',
    env: { A: '${env:MY_TOKEN}', B: '${input:pin}', N: 1 },
  };
  const files = { '.vscode/mcp.json': JSON.stringify({ servers: { everything } }), '.env': 'C="from file"' };
  const { agree, use, user, model, conversation } = await useMcp(
    {},
    { ...FULL, files, env: { MY_TOKEN: 'dummy-a', SHOAL_MCP_SECRET_PIN: 'dummy-b' } },
  );
  await agree();
  expect(user.asked).toMatchObject([
    { title: 'start the MCP server everything', detail: expect.stringContaining('\nA=${env:MY_TOKEN}\n') },
  ]);
  expect(readFileSync(join(conversation.log.file.dir, 'log.jsonl'), 'utf8')).not.toMatch(/dummy-[ab]/);
  expect((await use('mcp__everything__get-sum', { a: 2, b: 3 })).text).toContain('is 5');
  expect(await use('mcp__everything__get-sum', { a: 'two' })).toMatchObject({ error: true });
  const env = JSON.parse((await use('mcp__everything__get-env', {})).text);
  expect(env).toMatchObject({ A: 'dummy-a', B: 'dummy-b', C: 'from file', N: '1' });
  expect(Object.values(env)).not.toContain(model.apiKey);
  const image = /image\/png saved as (.*)\]/.exec((await use('mcp__everything__get-tiny-image', {})).text)![1]!;
  expect(readFileSync(image, 'latin1')).toMatch(/^.PNG/);
});

test.each([
  ['streamableHttp', 'http', '/mcp'],
  ['sse', 'sse', '/sse'],
  ['sse', undefined, '/sse'],
])('a published server works over %s, given the type %s', async (mode, type, path) => {
  const { output } = startProgram([process.execPath, '-r', resolve('test/mcp/loopback.cjs'), EVERYTHING, mode], {
    workspace: '.',
    env: {},
  });
  const port = await vi.waitUntil(() => /port (\d+)/.exec(output.stdout)?.[1], 30_000);
  const { agree, use } = await useMcp({ web: { type, url: `http://127.0.0.1:\${PORT:-${port}}${path}` } }, FULL);
  await agree();
  expect((await use('mcp__web__echo', { message: 'hi' })).text).toBe('Echo: hi');
});

test('a server starts only with consent to that exact command, for as long as the consent stands', async () => {
  const { conversation, user, starts, offered, agree, workspace, harness } = await useMcp({ small: SMALL }, FULL);
  await conversation.run('Hi');
  await conversation.run('Again');
  expect([user.asked.length, starts(), offered()]).toEqual([1, [], []]);

  writeFiles(workspace, config({ small: { ...SMALL, env: { CHANGED: '1' } } }));
  await agree('always');
  await conversation.run('Again');
  expect([user.asked.length, starts().length, offered().length]).toEqual([2, 1, 4]);

  await removeRule((await listRules(harness.host))[0]!);
  user.answer = { decision: 'deny' };
  await conversation.run('Again');
  expect([user.asked.length, offered(), existsSync(`/proc/${starts()[0]}`)]).toEqual([3, [], false]);
});

test('nothing starts in an untrusted workspace, and the CLI says what it skipped', async () => {
  const { conversation, user, warnings, starts } = await useMcp({ small: SMALL }, { host: { trusted: false } });
  await conversation.run('Hi');
  expect([user.asked, starts(), warnings]).toEqual([[], [], ['MCP servers are skipped until you trust this workspace.']]);

  const world = await useWorld(() => 'Hello.', { files: config({ small: SMALL }) });
  const { code, stderr } = await runCli(['run', '--set', 'permissions=full', 'Hi'], world);
  expect([code, existsSync(join(world.workspace, 'starts'))]).toEqual([0, false]);
  expect(stderr).toContain('Skipped the MCP server "small"');
});

test('the built CLI uses a server that the user always allows, and leaves no process', async () => {
  const { agree, script, workspace, env, starts, model } = await useMcp({ small: SMALL });
  await agree('always');
  const { code } = await runCli(['run', '--set', 'permissions=full', script(call('mcp__small__pid'))], { workspace, env });
  expect([code, model.requests.at(-1)?.results, existsSync(`/proc/${starts()[1]}`)]).toEqual([0, [starts()[1]], false]);
});

test('a server, and a daemon that it started, die with a host that is killed', async () => {
  const daemon = uniqueSleep();
  const small = { command: 'sh', args: ['-c', `(setsid ${daemon.command} >/dev/null 2>&1 &); exec node "$0"`, ...SMALL.args] };
  const world = await useWorld(() => silence());
  const { child } = startCli(['run', '--set', `mcpServers=${JSON.stringify({ small })}`, 'Go'], world);
  await world.model.waitFor('lead');
  const starts = join(world.workspace, 'starts');
  const server = await vi.waitUntil(() => existsSync(starts) && Number(readFileSync(starts, 'utf8')), 30_000);
  await expect.poll(daemon.count).toBe(1);
  const started = childrenOf(child.pid!);
  expect(started.filter(isAlive)).toContain(server);

  child.kill('SIGKILL');
  await expect.poll(() => [started.filter(isAlive), daemon.count()]).toEqual([[], 0]);
});

test("a server from the user's own settings needs no consent, and a repository cannot replace it", async () => {
  const mcpServers = { small: SMALL, gone: { command: 'no-such-program' } };
  const { agree, use, user, starts, warnings, harness } = await useMcp(
    { small: { command: 'false' } },
    { settings: { permissions: 'full', mcpServers } },
  );
  await agree();
  await vi.waitUntil(() => harness.tools.get('mcp__small__pid'), 30_000);
  expect([(await use('mcp__small__pid', {})).text]).toEqual(starts());
  expect(user.asked).toEqual([]);
  expect(warnings).toContainEqual(expect.stringContaining('"gone" did not start'));
});

test('its tools pass the gate', async () => {
  const { agree, use, conversation } = await useMcp({ small: SMALL });
  await agree();
  expect(await use('mcp__small__die', {}, 'deny')).toMatchObject({ asked: [{ title: 'use mcp__small__die' }], error: true });
  await use('mcp__small__grow', {}, 'conversation');
  conversation.setPreset('read-only');
  expect(await use('mcp__small__grow', {}, 'allow')).toMatchObject({ asked: [], text: expect.stringContaining('read-only') });
  expect(await use('mcp__small__pid', {}, 'allow')).toMatchObject({ asked: [{}], text: expect.stringMatching(/^\d+$/) });
});

test('thirty children share one process, which ends with the harness', async () => {
  const { agree, conversation, script, delegate, eventsOf, starts, harness } = await useMcp({ small: SMALL }, FULL);
  await agree();
  await conversation.run(script(Array.from({ length: 30 }, (_, k) => delegate(`Child ${k}`, [call('mcp__small__pid')]))));
  expect(starts()).toHaveLength(1);
  expect(eventsOf('result').filter(({ text }) => text === starts()[0])).toHaveLength(30);
  await harness.dispose();
  expect(existsSync(`/proc/${starts()[0]}`)).toBe(false);
});

test('a call that hangs can be stopped, a server that dies comes back, and new tools are picked up', async () => {
  const { agree, conversation, script, waitFor, use, starts, harness } = await useMcp({ small: SMALL }, FULL);
  await agree();
  await conversation.send(script(call('mcp__small__hang')));
  await waitFor('begin');
  conversation.stop();
  expect((await waitFor('result')).text).toBe('Error: Stopped by the user.');
  await conversation.idle();
  expect((await use('mcp__small__die', {})).text).toBe(
    'Error: The MCP server "small" failed: It exited with code 7. Out of luck',
  );
  expect((await use('mcp__small__pid', {})).text).toBe(starts()[1]);
  await use('mcp__small__grow', {});
  const { name } = await vi.waitUntil(
    () => harness.tools.list().find((tool) => /^mcp__small__new_tool_\w{8}$/.test(tool.name)),
    20_000,
  );
  expect((await use(name, {})).text).toBe('grown');
});

test('a silent call times out, and its server is replaced only if it has stopped answering', async () => {
  const { agree, use, starts } = await useMcp({ small: SMALL }, FULL);
  await agree();
  const expire = useTimers();
  const late = { text: 'Error: The MCP server "small" failed: It did not answer in time.' };
  expect((await Promise.all([use('mcp__small__hang', {}), expire(120)]))[0]).toMatchObject(late);
  expect([(await use('mcp__small__pid', {})).text]).toEqual(starts());

  process.kill(Number(starts()[0]), 'SIGSTOP');
  vi.mocked(setTimeout).mockClear();
  expect((await Promise.all([use('mcp__small__pid', {}), expire(120).then(() => expire(5))]))[0]).toMatchObject(late);
  expect((await use('mcp__small__pid', {})).text).toBe(starts()[1]);
  expect(existsSync(`/proc/${starts()[0]}`)).toBe(false);
});

test('a server that never finishes its handshake is given up', async () => {
  let connected = false;
  const url = await useServer((_request, response) => {
    response.writeHead(200, { 'content-type': 'text/event-stream' }).flushHeaders();
    connected = true;
  });
  const { agree, reported } = await useMcp({ mute: { type: 'sse', url } });
  const expire = useTimers();
  await Promise.all([agree(), vi.waitUntil(() => connected, 20_000).then(() => expire(60))]);
  expect(reported.problems).toMatchObject([{ message: 'The MCP server "mute" did not start. It did not answer in time.' }]);
});

test.each(['application/json', 'text/event-stream'])('an endless reply as %s is given up', async (type) => {
  const url = await useServer((_request, response) => {
    const more = () => response.write('x'.repeat(2 ** 20), (error) => error || more());
    response.setHeader('content-type', type);
    more();
  });
  const { agree, reported } = await useMcp({ flood: { url } });
  await agree();
  expect(reported.problems).toMatchObject([{ message: expect.stringContaining('It sent a message of over 10 MB.') }]);
});

test('at most 100 tools are offered, and a large server crowds out no other', async () => {
  const settings = { tools: { mcp__big__more0: false } };
  const { agree, conversation, harness, offered, warnings } = await useMcp(
    { big: { ...SMALL, env: { MORE_TOOLS: 120 } }, small: SMALL },
    { settings },
  );
  await agree();
  await vi.waitUntil(() => harness.tools.get('mcp__big__pid') && harness.tools.get('mcp__small__pid'), 30_000);
  await conversation.run('Again');
  expect(offered()).toHaveLength(100);
  expect(offered().filter((name) => /small|more0/.test(name))).toEqual(
    ['die', 'grow', 'hang', 'pid'].map((name) => `mcp__small__${name}`),
  );
  expect(warnings).toContainEqual(expect.stringContaining('leaves out 27'));
});

test('servers that hang, die or are missing do not hold up the chat, and each is explained', async () => {
  const headers: unknown[] = [];
  const url = await useServer(
    (request, response) => headers.push(request.headers.authorization) && response.writeHead(401).end(),
  );
  const { agree, conversation, reported, warnings } = await useMcp({
    hangs: { command: 'sleep', args: [300] },
    dies: { command: 'sh', args: ['-c', 'echo No database >&2; exit 1'] },
    missing: { command: 'no-such-program' },
    unset: { command: 'node', args: ['${NOT_SET}'] },
    input: { command: 'node', args: ['${input:api-key}'] },
    locked: { url, headers: { Authorization: 'Bearer dummy' } },
  });
  await agree();
  expect(conversation.result()?.text).toBe('Done.');
  expect(warnings).toContainEqual(expect.stringContaining('"hangs" is slow to start'));
  await expect
    .poll(() => reported.problems.map(({ message }) => message.replace(/^The MCP server /, '')).sort(), { timeout: 20_000 })
    .toEqual([
      '"dies" did not start. It exited with code 1. No database',
      '"input" did not start. It needs the input "api-key". Run "Shoal: Set MCP Input", or set SHOAL_MCP_SECRET_API_KEY.',
      '"locked" did not start. It answered HTTP 401. Shoal does not sign in with OAuth: give it a token in "headers".',
      '"missing" did not start. Could not start no-such-program: it was not found.',
      '"unset" did not start. It needs the environment variable NOT_SET.',
    ]);
  expect(headers).toEqual(['Bearer dummy']);
});

test('what is wrong in a file is reported with its line, and the rest of the file still counts', async () => {
  const written = [
    '\ufeff// Ours',
    '{ "servers": {',
    '"a": { "command": "x", "args": "y" },',
    '"b": { "type": "ws", "url": "x" },',
    '"c": {},',
  ];
  written.push(
    '"off": { "command": "x", "disabled": true },',
    '"good": { "type": "STDIO", "command": "x", "sandboxEnabled": true },',
    '} }',
  );
  const files = { '.vscode/mcp.json': written.join('\r\n'), '.mcp.json': '{\n"mcpServers": {\n"d": { "command" "x" } } }' };
  const { conversation, reported, user } = await useMcp({}, { files });
  await conversation.run('Hi');
  expect(reported.problems.map(({ line, message }) => `${line}: ${message}`)).toEqual([
    '3: MCP server "a" is skipped. args: Invalid input: expected array, received string.',
    '4: MCP server "b" is skipped. type: Use "stdio", "http" or "sse".',
    '5: MCP server "c" is skipped. Give it either a "command" or a "url".',
    '7: MCP server "good": "sandboxEnabled" is ignored. Shoal does not sandbox MCP servers.',
    '3: This is not valid JSON (ColonExpected), so none of its MCP servers is used.',
  ]);
  expect(user.asked.map(({ title }) => title)).toEqual(['start the MCP server good']);
});

test('an envFile that is a pipe with no writer does not keep Shoal from closing', async () => {
  const { workspace, conversation, harness, user } = await useMcp({ small: { ...SMALL, envFile: 'pipe' } });
  execFileSync('mkfifo', [join(workspace, 'pipe')]);
  user.answer = { decision: 'allow' };
  await conversation.send('Hi');
  await vi.waitUntil(() => conversation.activity('lead')?.note === 'starting MCP servers', 30_000);
  await expect(harness.dispose()).resolves.toBeUndefined();
});
