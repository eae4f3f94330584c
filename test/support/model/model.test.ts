import OpenAI from 'openai';
import { describe, expect, test } from 'vitest';
import { useModel } from '../fixtures';
import { byTag, call, cut, fail, gate, hold, raw, silence, startModel, think, type ScriptedModel } from '.';

const tools = [{ type: 'function', function: { name: 'read', parameters: { type: 'object' } } }];
const user = (content: string) => ({ role: 'user', content });
const result = { role: 'tool', tool_call_id: 'a', content: 'hello' };
const calling = (args = '{}') => ({
  role: 'assistant',
  content: '',
  reasoning_content: '',
  tool_calls: [{ id: 'a', type: 'function', function: { name: 'read', arguments: args } }],
});

function post(model: ScriptedModel, body: object = {}, { path = '/chat/completions', key = model.apiKey } = {}) {
  return fetch(model.baseUrl + path, {
    method: 'POST',
    headers: { authorization: `Bearer ${key}` },
    body: JSON.stringify({ model: 'deepseek-flash', stream: true, tools, messages: [user('Hi')], ...body }),
  });
}

describe('answers 400 to', () => {
  test.each([
    ['a call without its result', { messages: [user('Hi'), calling(), user('Well?')] }, 'must be followed by tool messages'],
    ['a result without its call', { messages: [user('Hi'), result] }, 'must be a response'],
    ['missing reasoning', { messages: [user('Hi'), { role: 'assistant', content: 'Yes' }, user('So')] }, 'reasoning_content'],
    [
      'null content',
      { messages: [user('Hi'), { role: 'assistant', content: null, reasoning_content: 'Hm' }] },
      'content or tool_calls',
    ],
    ['a lone surrogate', { messages: [user('😀'.slice(0, 1))] }, 'hex escape'],
    ['a bad tool name', { tools: [{ type: 'function', function: { name: 'a.b' } }] }, 'Invalid tool name'],
    ['unparsable arguments', { messages: [user('Hi'), calling('{"a":'), result] }, 'Failed to parse the arguments'],
    ['the developer role', { messages: [{ role: 'developer', content: 'Hi' }] }, 'developer'],
    ['an overflow', { max_tokens: 1000 }, 'maximum context length is 1000 tokens'],
  ])('%s', async (_, body, message) => {
    const model = await useModel(() => 'Fine', { contextWindow: 1000 });
    const response = await post(model, body);
    expect([response.status, await response.text()]).toEqual([400, expect.stringContaining(message)]);
    expect([model.requests.length, model.refusals.length]).toEqual([0, 1]);
  });
});

test('refuses a wrong key and requests beyond its concurrency', async () => {
  const model = await useModel(() => silence(), { concurrency: 1 });
  expect((await post(model, {}, { key: 'wrong' })).status).toBe(401);
  const held = await post(model);
  const refused = await post(model);
  expect([refused.status, refused.headers.get('retry-after')]).toEqual([429, '1']);
  await held.body!.cancel();
  await model.requests[0]!.over;
  expect(model.requests[0]).toMatchObject({ closedAt: expect.any(Number), endedAt: undefined });
});

test('tells agents and steps apart, and bills a repeated prefix as cached', async () => {
  const model = await useModel(byTag({ child: [call('read'), (request) => `It says ${request.results[0]}`] }));
  await (await post(model, { messages: [user('[[child:1]] Go')] })).text();
  expect(await (await post(model, { messages: [user('[[child:1]] Go'), calling(), result] })).text()).toContain('It says hello');
  const [first, second] = model.from('child:1');
  expect([first!.usage!.cached, second!.usage!.cached]).toEqual([0, first!.usage!.input]);
});

test('holds, cuts, fails and sends raw chunks', async () => {
  const go = gate();
  const model = await useModel(() => ['One', hold(go), 'Two', cut()]);
  const reader = (await post(model)).body!.pipeThrough(new TextDecoderStream()).getReader();
  let seen = '';
  const readUntil = async (text: string) => {
    while (!seen.includes(text)) seen += (await reader.read()).value;
  };
  await readUntil('One');
  expect(seen).not.toContain('Two');
  go.open();
  await readUntil('Two');
  await expect(reader.read()).rejects.toThrow('terminated');

  model.script = () => raw({ a: 1 }, ': note\n\n');
  expect(await (await post(model)).text()).toBe('data: {"a":1}\n\n: note\n\n');
  model.script = () => fail(402, 'Insufficient Balance');
  expect((await post(model)).status).toBe(402);
});

test('speaks Responses as the official client expects it', async () => {
  const model = await useModel((request) => (request.step === 0 ? [think('Hm'), 'Look', call('read', { a: 1 })] : request.news));
  const client = new OpenAI({ baseURL: model.baseUrl, apiKey: model.apiKey });
  const events = await client.responses.create({ model: 'gpt-6', input: 'Hi', stream: true });
  const items = [];
  for await (const event of events) if (event.type === 'response.output_item.done') items.push(event.item);
  expect(items).toMatchObject([{ type: 'reasoning' }, { content: [{ text: 'Look' }] }, { name: 'read', arguments: '{"a":1}' }]);
  const answer = { type: 'function_call_output', call_id: (items[2] as { call_id: string }).call_id, output: 'contents' };
  expect(await (await post(model, { input: [user('Hi'), ...items, answer] }, { path: '/responses' })).text()).toContain(
    'contents',
  );
});

test('speaks Anthropic Messages', async () => {
  const model = await useModel((request) => call('Read', { after: request.results[0] }));
  const messages = [
    user('Hi'),
    { role: 'assistant', content: [{ type: 'tool_use', id: 'a', name: 'Read', input: {} }] },
    { role: 'user', content: [{ type: 'tool_result', tool_use_id: 'a', content: 'hello' }] },
  ];
  const stream = await (await post(model, { messages }, { path: '/messages?beta=true' })).text();
  expect(stream).toMatch(/message_start.*tool_use.*hello.*content_block_stop.*"stop_reason":"tool_use".*message_stop/s);
});

test('rethrows an error in the script when it closes', async () => {
  const model = await startModel(byTag({}));
  await post(model);
  await expect(model.close()).rejects.toThrow('no entry for [[lead]]');
});
