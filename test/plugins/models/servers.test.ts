import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import * as z from 'zod';
import { SERVERS } from '../../../src/protocol/model-servers';
import { parseSettings } from '../../../src/protocol/settings';
import { defineTool, type Host, type Plugin } from '../../../src/sdk';
import { readCatalogue } from '../../../src/system/models/catalogue';
import { findKey, listEndpoints, resolveEndpoint } from '../../../src/system/models/endpoint';
import { runCli } from '../../support/cli';
import { useModel } from '../../support/fixtures';
import { useWorld } from '../../support/harness';
import { byTag, call, cut, finish, think } from '../../support/model';
import { inTurn, useNotes } from './support';

const odd: Plugin = (ctx) => {
  const input = z.object({
    kind: z.literal('x'),
    any: z.unknown(),
    pattern: z.string().regex(/a/),
    map: z.record(z.string(), z.number()),
  });
  ctx.tools.register(defineTool({ name: 'odd', description: 'Odd.', effect: 'none', input, run: async () => '' }));
};

/** The request that follows one call, made with this profile. */
async function secondRequest(profile: object, effort = '') {
  const server = await useModel(inTurn(call('note'), 'Done.'), { apiKey: null });
  const models = { mine: { baseUrl: server.baseUrl, model: 'some-model', ...profile } };
  const { conversation } = await useNotes(() => '', { settings: { model: 'mine', effort, models }, plugins: { odd } });
  expect((await conversation.run('Go')).text).toBe('Done.');
  const { body, headers } = server.requests[1]!;
  const schema = body.tools.find((tool: { function?: { name: string } }) => tool.function?.name === 'odd')?.function.parameters;
  return { body, headers, schema, reply: body.messages?.at(-2), spent: conversation.state.spent };
}

test('an unknown server gets the plainest request, no key of another, and no price', async () => {
  const { body, headers, reply, spent } = await secondRequest({}, 'high');
  expect(Object.keys(body).sort()).toEqual(['messages', 'model', 'stream', 'stream_options', 'tools']);
  expect(Object.keys(reply).sort()).toEqual(['content', 'role', 'tool_calls']);
  expect(headers.authorization).toBeUndefined();
  expect(spent.unpriced).toBe(true);
});

test.each([
  [{ model: 'deepseek-flash' }, 'max', { reasoning_effort: 'max' }],
  [{ model: 'deepseek-flash' }, 'none', { thinking: { type: 'disabled' } }],
  [{ preset: 'openrouter' }, 'low', { reasoning: { effort: 'low' } }],
  [{ model: 'qwen3-max' }, 'none', { enable_thinking: false }],
  [{ model: 'glm-5' }, '', { tool_stream: true, thinking: { type: 'enabled', clear_thinking: false } }],
  [{ model: 'glm-5.4' }, 'low', { reasoning_effort: 'low', thinking: { type: 'enabled' } }],
  [{ preset: 'openai', api: 'chat', maxOutput: 900 }, '', { max_completion_tokens: 900, prompt_cache_key: expect.any(String) }],
  [{ preset: 'ollama', contextWindow: 32_000, maxOutput: 900 }, '', { max_tokens: 900 }],
])('%j at effort %j sends its own fields', async (profile, effort, fields) => {
  expect((await secondRequest(profile, effort)).body).toMatchObject(fields);
});

test('Kimi gets a blank for no reasoning, no empty content, and a type for every property', async () => {
  const { reply, schema } = await secondRequest({ model: 'kimi-k2.6' });
  expect([reply.reasoning_content, 'content' in reply]).toEqual([' ', false]);
  expect(schema.properties.any.anyOf).toContainEqual({ type: 'object' });
});

test('Gemini gets its stand-in signature, and none of the keywords that it refuses', async () => {
  const { reply, schema } = await secondRequest({ preset: 'gemini' });
  expect(reply.tool_calls[0].extra_content.google.thought_signature).toBe('skip_thought_signature_validator');
  expect(schema.properties).toMatchObject({ kind: { enum: ['x'] } });
  expect(JSON.stringify(schema)).not.toMatch(/const|additionalProperties|propertyNames/);
});

test('llama.cpp gets no pattern keyword, but keeps a property of that name, and is free', async () => {
  const { schema, spent } = await secondRequest({ preset: 'llamacpp' });
  expect(schema.properties.pattern).toEqual({ type: 'string' });
  expect(spent).toMatchObject({ cost: 0, unpriced: false });
});

test('Responses replays sealed reasoning, keeps started calls over a break, and reports a cut', async () => {
  const script = inTurn([think('Hm.'), 'First.', call('note', { text: 'a' })], [call('note', { text: 'b' }), cut()], 'Done.', [
    call('note', '{"te', { unfinished: true }),
    finish('length'),
  ]);
  const { conversation, model, notes } = await useNotes(script, {
    env: { SHOAL_MODEL: 'gpt-6-sol' },
    settings: { effort: 'low' },
  });
  expect((await conversation.run('Go')).text).toBe('Done.');
  const { path, body } = model.requests[2]!;
  expect(path).toBe('/v1/responses');
  expect(body).toMatchObject({ store: false, include: ['reasoning.encrypted_content'], reasoning: { effort: 'low' } });
  expect(body.input.slice(1)).toMatchObject([
    { type: 'reasoning', encrypted_content: expect.stringMatching(/^sealed/) },
    { type: 'message', content: [{ text: 'First.' }] },
    { type: 'function_call', arguments: '{"text":"a"}' },
    { type: 'function_call_output' },
    { type: 'function_call', arguments: '{"text":"b"}' },
    { type: 'function_call_output' },
  ]);
  expect((await conversation.run('More')).outcome).toBe('cut-off');
  expect(notes).toEqual([{ text: 'a' }, { text: 'b' }]);
});

test.each(['deepseek-flash', 'gpt-6-sol'])('an image reaches %s', async (SHOAL_MODEL) => {
  const { conversation, model } = await useNotes(() => 'Seen.', { env: { SHOAL_MODEL } });
  await conversation.run({ text: 'Look', images: [{ mime: 'image/png', data: Buffer.from('png') }] });
  expect(model.requests[0]!.raw.toString()).toContain('data:image/png;base64,cG5n');
});

test('a child runs on another server with its own key, also after a restart, and an unknown model is an error', async () => {
  const other = await useModel(() => 'From the other.', { apiKey: 'sk-other' });
  const spawn = (model: string) => call('subagent', { description: 'c', prompt: '[[child]]', model, run_in_background: false });
  const { conversation, model, newHarness } = await useNotes(byTag({ lead: [[spawn('small'), spawn('smal')], 'Done.'] }), {
    settings: { models: { small: { baseUrl: other.baseUrl, model: 'small-1', keyVariable: 'OTHER_KEY' } } },
    env: { OTHER_KEY: 'sk-other' },
  });
  await conversation.run('Go');
  expect(model.requests[0]!.text).toContain('Values for "model": deepseek-flash, small');
  expect(model.requests[1]!.results).toEqual([
    expect.stringContaining('From the other.'),
    expect.stringMatching(/^Error: There is no model "smal".*deepseek-flash, small/),
  ]);
  await conversation.close();
  const reopened = await newHarness().open(conversation.id);
  await reopened.send('More', 'a1');
  await reopened.idle();
  expect(other.requests.map(({ body }) => body.model)).toEqual(['small-1', 'small-1']);
  expect(other.requests[0]!.text).not.toContain('Values for "model"');
});

test('a reopened conversation keeps its model when the default has changed, unless the command names one', async () => {
  const { conversation, newHarness, model, env, workspace } = await useNotes(() => 'Done.');
  const models = { other: { baseUrl: model.baseUrl, model: 'other-id' } };
  await conversation.run('One');
  await conversation.close();
  const reopened = await newHarness({ settings: { model: 'other', models } }).open(conversation.id);
  await reopened.run('Two');
  await reopened.close();
  await runCli(['run', '--continue', 'Three'], { workspace, env: { ...env, SHOAL_MODEL: 'deepseek-v4-pro' } });
  expect(model.requests.map(({ body }) => body.model)).toEqual(['deepseek-flash', 'deepseek-flash', 'deepseek-v4-pro']);
});

test('with one model, none is listed', async () => {
  const { conversation, model } = await useNotes(() => 'Done.');
  await conversation.run('Go');
  expect(model.requests[0]!.text).not.toContain('"model"');
});

test.each(['deepseek-v4-pro', 'gpt-6-sol'])('reasoning does not follow a switch from %s to another server', async (id) => {
  const first = await useModel(inTurn([think('Private.'), call('note')], 'Done.'), { apiKey: null });
  const { conversation, model } = await useNotes(() => 'Again.', {
    settings: { model: 'first', models: { first: { baseUrl: first.baseUrl, model: id } } },
  });
  await conversation.run('Go');
  conversation.setModel({ model: 'deepseek-flash' });
  expect((await conversation.run('More')).text).toBe('Again.');
  expect(first.requests[1]!.raw.toString()).toContain('Private.');
  expect(model.requests[0]!.raw.toString()).not.toMatch(/Private|sealed/);
});

test('no OPENAI_* variable reaches a request', async () => {
  const decoy = await useModel(() => 'Wrong server.', { apiKey: null });
  const leaks = Object.fromEntries(['API_KEY', 'ADMIN_KEY', 'ORG_ID', 'PROJECT_ID'].map((name) => [`OPENAI_${name}`, 'leak']));
  const env = {
    ...leaks,
    OPENAI_BASE_URL: decoy.baseUrl,
    OPENAI_LOG: 'debug',
    OPENAI_CUSTOM_HEADERS: 'Authorization: leak\nX-A: leak',
  };
  const world = await useWorld(() => 'Done.', { env });
  expect((await runCli(['run', 'Go'], world)).stdout).toBe('Done.\n');
  expect(Object.keys(world.model.requests[0]!.headers).sort().join()).toBe(
    'authorization,connection,content-length,content-type,host,user-agent',
  );
});

test('the command line leaves a loopback server out of HTTP_PROXY', async () => {
  let used = 0;
  const proxy = createServer((_request, response) => void response.writeHead(502).end(String(++used)));
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void proxy.close());
  const world = await useWorld(() => 'Done.', {
    env: { HTTP_PROXY: `http://127.0.0.1:${(proxy.address() as AddressInfo).port}` },
  });
  expect([(await runCli(['run', 'Go'], world)).stdout, used]).toEqual(['Done.\n', 0]);
});

test('the command line sends any other address through HTTP_PROXY', async () => {
  // The scripted model plays the proxy too. The address is its own, spelt so that it does not look like loopback.
  const world = await useWorld(() => 'Done.');
  const address = world.model.baseUrl.replace('127.0.0.1', '[::ffff:7f00:1]');
  const env = { ...world.env, SHOAL_BASE_URL: address, HTTP_PROXY: world.model.origin };
  expect((await runCli(['run', 'Go'], { ...world, env })).stdout).toBe('Done.\n');
  expect(world.model.requests[0]!.path).toBe(`${address}/chat/completions`);
});

test('DEEPSEEK_API_KEY is for DeepSeek’s own URL alone', async () => {
  const host = { env: { DEEPSEEK_API_KEY: ' sk-own\n' }, secret: async () => undefined } as unknown as Host;
  const keyAt = async (baseUrl: string) =>
    (await findKey(host, resolveEndpoint('', { preset: 'deepseek', baseUrl, model: 'm' })))?.value;
  expect(await keyAt('https://API.deepseek.com/v1/chat/completions')).toBe('sk-own');
  for (const url of ['http://api.deepseek.com', 'https://api.deepseek.com.example', 'https://api.deepseek.com:8443'])
    expect(await keyAt(url)).toBeUndefined();
});

test('the default is what the variables name, else the first profile, else DeepSeek', () => {
  const names = (env: Host['env'], models = {}) => listEndpoints(env, models).map(({ name }) => name);
  const models = { mine: { preset: 'ollama', model: 'm' } };
  expect(names({ SHOAL_BASE_URL: ' ' })).toEqual(['deepseek-flash', 'deepseek-v4-pro']);
  expect(names({ SHOAL_MODEL: 'deepseek-v4-pro' })).toEqual(['deepseek-v4-pro', 'deepseek-flash']);
  expect(names({}, models)[0]).toBe('mine');
  expect(names({ SHOAL_BASE_URL: 'http://a.example', SHOAL_MODEL: 'x' }, models)).toEqual(['x', 'mine']);
});

test('SHOAL_API_KEY goes only to the server that the variables name', () => {
  const takers = (env: Host['env']) =>
    listEndpoints(env, { mine: { preset: 'openai', model: 'm' } }).flatMap(({ name, takesDefaultKey }) =>
      takesDefaultKey ? name : [],
    );
  expect(takers({})).toEqual(['deepseek-flash', 'deepseek-v4-pro']);
  expect(takers({ SHOAL_MODEL: 'mine' })).toEqual(['mine']);
  expect(() => takers({ SHOAL_MODEL: 'gpt-6-sol' })).toThrow(/Set SHOAL_BASE_URL/);
});

test('a URL outranks a model id in choosing the dialect, and only DeepSeek’s own has off-peak prices', () => {
  const at = (baseUrl: string) => resolveEndpoint('', { baseUrl, model: 'deepseek-flash' });
  expect(at('http://127.0.0.1:11434/v1')).toMatchObject({ contextWindow: 4096, price: { input: 0 } });
  expect(at('https://a.example/v1').discount).toBeUndefined();
  const times = ['2027-01-04T02:00Z', '2027-01-04T05:00Z', '2027-01-03T02:00Z'];
  expect(times.map((time) => at(SERVERS.deepseek.baseUrl!).discount!(new Date(time)))).toEqual([1, 0.5, 0.5]);
});

test('a list price holds at the vendor’s own URL, unless the profile gives one', () => {
  const priceOf = (profile: object) => resolveEndpoint('', { preset: 'openai', model: 'gpt-6-sol', ...profile }).price?.output;
  const others = [{ baseUrl: 'https://a.example/v1' }, { model: 'gpt-7' }, { price: { input: 1, output: 3 } }];
  expect([{}, ...others].map(priceOf)).toEqual([10, undefined, undefined, 3]);
  expect(priceOf({ preset: 'gemini', model: 'models/gemini-4-neon' })).toBe(15);
});

test.each([
  [{ model: 'm' }, /baseUrl or a preset/],
  [{ model: 'm', preset: 'olama' }, /models.mine.preset.*ollama/],
  [{ model: 'm', baseUrl: 'localhost:1234' }, /starts with http/],
  [{ model: 'm', baseUrl: 'https://me:secret@a.example' }, /password out of the URL/],
])('the profile %j is refused', (mine, message) => {
  expect(() => parseSettings({ models: { mine } })).toThrow(message);
});

test('a list of models gives the windows and prices that it has', () => {
  const data = [
    { id: 'a', context_length: 200_000, pricing: { prompt: '0.0000003', completion: '0.000015' } },
    { id: 'b', max_model_len: 8192, pricing: { prompt: '-1', completion: '-1' } },
    null,
  ];
  expect(readCatalogue({ data })).toEqual([
    { model: 'a', contextWindow: 200_000, price: { input: 0.3, output: 15 } },
    { model: 'b', contextWindow: 8192 },
  ]);
  expect(readCatalogue({ error: 'No' })).toEqual([]);
});
