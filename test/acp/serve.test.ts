// `shoal acp`, as another editor drives it: through the official client, with none of Shoal's extensions.
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { Writable } from 'node:stream';
import {
  client,
  ndJsonStream,
  type McpServer,
  type NewSessionRequest,
  type RequestPermissionRequest,
  type SessionUpdate,
} from '@agentclientprotocol/sdk';
import { expect, test } from 'vitest';
import { assetPath } from '../../src/system/assets';
import { startProgram } from '../support/cli';
import { useWorld } from '../support/harness';
import { byTag, call, silence, think, usage } from '../support/model';

type World = Awaited<ReturnType<typeof useWorld>>;

async function connect(world: World, { choice = 'allow_once', args = [] as string[] } = {}) {
  const { child, ended } = startProgram([process.execPath, assetPath('cli.js'), 'acp', ...args], world, 'open');
  const updates: SessionUpdate[] = [];
  const requests: RequestPermissionRequest[] = [];
  const output = new ReadableStream({
    start: (stream) => void child.stdout!.on('data', (text) => stream.enqueue(Buffer.from(text))),
  });
  const { agent } = client()
    .onNotification('session/update', ({ params }) => void updates.push(params.update))
    .onRequest('session/request_permission', ({ params }) => {
      requests.push(params);
      return { outcome: { outcome: 'selected', optionId: params.options.find(({ kind }) => kind === choice)!.optionId } };
    })
    .connect(ndJsonStream(Writable.toWeb(child.stdin!), output));
  const hello = await agent.request('initialize', { protocolVersion: 1 });
  const place: NewSessionRequest = { cwd: world.workspace, mcpServers: [] };
  return {
    agent,
    child,
    ended,
    hello,
    place,
    updates,
    requests,
    prompt: (sessionId: string, text: string) => agent.request('session/prompt', { sessionId, prompt: [{ type: 'text', text }] }),
    said: (kind: string) =>
      updates
        .flatMap((update) =>
          update.sessionUpdate === kind && 'content' in update ? (update.content as { text: string }).text : [],
        )
        .join(''),
  };
}

test('streams a turn, lists it, replays it in a new process, and exits when its input closes', async () => {
  const edit = call('edit', { file_path: 'a.txt', old_string: 'old', new_string: 'new' });
  const world = await useWorld(byTag({ lead: [[think('Hm.'), call('read', { file_path: 'a.txt' })], edit, 'Edited.'] }), {
    files: { 'a.txt': 'old' },
  });
  const first = await connect(world);
  expect(first.hello).toMatchObject({
    protocolVersion: 1,
    agentInfo: { name: 'shoal' },
    agentCapabilities: { loadSession: true },
  });
  const { sessionId } = await first.agent.request('session/new', first.place);
  const resource = { type: 'resource', resource: { uri: 'file:///notes.md', text: 'Unsaved kelp' } } as const;
  const reply = await first.agent.request('session/prompt', { sessionId, prompt: [{ type: 'text', text: 'Edit it' }, resource] });
  expect(reply).toEqual({ stopReason: 'end_turn' });
  expect(world.model.requests[0]!.text).toContain('Unsaved kelp');
  await expect.poll(() => first.said('agent_message_chunk')).toBe('Edited.');
  expect(first.said('agent_thought_chunk')).toBe('Hm.');
  const path = join(world.workspace, 'a.txt');
  const diff = { type: 'diff', path, oldText: 'old', newText: 'new' };
  expect(first.updates).toContainEqual(expect.objectContaining({ kind: 'edit', title: 'edit a.txt', locations: [{ path }] }));
  expect(first.updates).toContainEqual(expect.objectContaining({ status: 'completed', content: expect.arrayContaining([diff]) }));
  expect(first.updates).toContainEqual(
    expect.objectContaining({ sessionUpdate: 'usage_update', cost: expect.objectContaining({ currency: 'USD' }) }),
  );
  first.child.stdin!.end();
  expect(await first.ended).toMatchObject({ code: 0, stderr: '' });

  const second = await connect(world);
  expect(await second.agent.request('session/list', { cwd: world.workspace })).toMatchObject({
    sessions: [{ sessionId, title: 'Edit it' }],
  });
  await second.agent.request('session/load', { ...second.place, sessionId });
  await expect
    .poll(() => [second.said('user_message_chunk'), second.said('agent_message_chunk')])
    .toEqual(['Edit it', 'Edited.']);
  expect(second.updates.filter(({ sessionUpdate }) => sessionUpdate === 'tool_call')).toHaveLength(2);
});

test.each([
  ['allow_once', true],
  ['reject_once', false],
])("puts a subagent's approval to the client, which answers %s", async (choice, ran) => {
  const world = await useWorld(
    byTag({
      lead: [call('subagent', { description: 'Helper', prompt: '[[child]] Work.' }), 'Over.'],
      child: [call('bash', { command: 'touch made', description: 'Touch', escalate: 'full' }), 'Tried.'],
    }),
  );
  const { agent, place, prompt, requests } = await connect(world, { choice });
  await prompt((await agent.request('session/new', place)).sessionId, 'Go');
  expect(requests).toMatchObject([{ toolCall: { title: expect.stringMatching(/^Helper wants to .*: touch made$/) } }]);
  expect(existsSync(join(world.workspace, 'made'))).toBe(ran);
});

test('a cancel stops the whole tree, and the mode is the preset', async () => {
  const write = call('write', { file_path: 'a.txt', content: 'A' });
  const world = await useWorld(
    byTag({
      lead: [call('subagent', { description: 'Helper', prompt: '[[child]] Work.' }), 'Waiting.'],
      child: [silence()],
      write: [write, 'Tried.'],
    }),
  );
  const { agent, place, prompt } = await connect(world);
  const { sessionId, modes } = await agent.request('session/new', place);
  expect(modes).toMatchObject({
    currentModeId: 'workspace',
    availableModes: [{ id: 'read-only' }, { id: 'workspace' }, { id: 'full' }],
  });
  const running = prompt(sessionId, 'Go');
  const request = await world.model.waitFor('child');
  await agent.notify('session/cancel', { sessionId });
  expect(await running).toEqual({ stopReason: 'cancelled' });
  await request.over;

  await agent.request('session/set_mode', { sessionId, modeId: 'read-only' });
  expect(await prompt(sessionId, '[[write]]')).toEqual({ stopReason: 'end_turn' });
  expect(existsSync(join(world.workspace, 'a.txt'))).toBe(false);
});

test('asks before it goes past a limit', async () => {
  const world = await useWorld(() => [call('glob', { pattern: '*' }), usage({ input: 2000 })]);
  const { agent, place, prompt, requests } = await connect(world, {
    choice: 'reject_once',
    args: ['--set', 'limits.tokens=1000'],
  });
  await expect(prompt((await agent.request('session/new', place)).sessionId, 'Go')).rejects.toThrow('limits.tokens');
  expect(requests).toHaveLength(1);
});

test("starts the client's MCP servers", async () => {
  const world = await useWorld(() => 'Hello.');
  const { agent, place, prompt } = await connect(world);
  const args = [resolve('node_modules/@modelcontextprotocol/server-everything/dist/index.js')];
  const mcpServers: McpServer[] = [{ name: 'all', command: process.execPath, args, env: [] }];
  const { sessionId } = await agent.request('session/new', { ...place, mcpServers });
  const offered = () => prompt(sessionId, 'Hi').then(() => world.model.requests.at(-1)!.tools.join());
  await expect.poll(offered, { interval: 500 }).toMatch(/all_+echo/);
});

test('says what is wrong with a request, and goes on serving', async () => {
  const world = await useWorld(() => 'Hello.', { env: { SHOAL_API_KEY: 'wrong' } });
  const { agent, child, place, prompt } = await connect(world);
  child.stdin!.write('\r\n');
  await expect(agent.request('session/new', { ...place, cwd: 'relative' })).rejects.toThrow('absolute path');
  await expect(agent.request('session/load', { ...place, sessionId: 'nothing' })).rejects.toThrow('no conversation nothing');
  await expect(prompt('nothing', 'Hi')).rejects.toThrow(/not found/i);
  const { sessionId } = await agent.request('session/new', place);
  await expect(prompt(sessionId, ' ')).rejects.toThrow('empty');
  await expect(agent.request('session/set_mode', { sessionId, modeId: 'yolo' })).rejects.toThrow('read-only, workspace, full');
  await expect(prompt(sessionId, 'Hi')).rejects.toMatchObject({ code: -32000 });
});
