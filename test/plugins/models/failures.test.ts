import { expect, test } from 'vitest';
import { secretName, serverOf } from '../../../src/system/models/endpoint';
import { runCli } from '../../support/cli';
import { useWorld } from '../../support/harness';
import { byTag, call, fail, raw, startModel, type Reply } from '../../support/model';
import { end, inTurn, useNotes } from './support';

const NO_WAIT = { headers: { 'retry-after-ms': '1' } };

test.each<[string, Reply]>([
  ["DashScope's throttle", fail(429, 'See error-code#token-limit', { code: 'insufficient_quota', ...NO_WAIT })],
  ["DeepSeek's concurrency limit", fail(429, 'concurrency limit of 39 based on your remaining balance', NO_WAIT)],
  ['slow_down', fail(429, 'Too fast', { code: 'slow_down', ...NO_WAIT })],
  ["GLM's 1302", fail(429, 'Busy', { code: '1302', ...NO_WAIT })],
  ['a 429 inside a stream', raw({ error: { code: 429, message: 'Upstream is busy' } })],
  ['a 503', fail(503, 'Overloaded', NO_WAIT)],
  ["a proxy's page", fail(502, '', { body: '<html>Bad gateway</html>', ...NO_WAIT })],
])('%s is retried', async (_name, reply) => {
  const { conversation, model } = await useNotes(inTurn(reply, 'Done.'));
  expect([(await conversation.run('Go')).text, model.requests.length]).toEqual(['Done.', 2]);
});

test.each<[string, string, Reply]>([
  ['a 402', 'balance', fail(402, 'Insufficient Balance')],
  ["OpenAI's insufficient_quota", 'balance', fail(429, 'You exceeded your quota', { code: 'insufficient_quota' })],
  ['a spend limit', 'balance', fail(429, 'Limit reached', { code: 'project_spend_limit_exceeded' })],
  ["GLM's 1113", 'balance', fail(429, 'Recharge', { code: '1113' })],
  ['a 402 inside a stream', 'balance', raw({ error: { code: 402, message: 'No credits' } })],
  ['a Retry-After of hours', 'balance', fail(429, 'Daily limit', { headers: { 'retry-after': '7200' } })],
  ["Gemini's array", 'key', fail(400, '', { body: [{ error: { code: 400, message: 'API key not valid.' } }] })],
])('%s pauses with no retry, and goes on when asked', async (_name, cause, reply) => {
  const { conversation, model, waitFor } = await useNotes(inTurn(reply, 'Done.'), { host: { interactive: true } });
  const ended = conversation.run('Go');
  const { seq, ask } = await waitFor('asked');
  expect([ask, model.requests.length]).toMatchObject([{ kind: 'pause', cause }, 1]);
  conversation.answer(seq, { decision: 'allow' });
  expect((await ended).text).toBe('Done.');
});

test.each<[string, Reply, RegExp]>([
  ['a 422', fail(422, 'Bad parameter'), /422: Bad parameter/],
  ['a 404', fail(404, 'No such model'), /Check the model id "deepseek-flash" and the base URL/],
  ['a URL without /v1', raw('{"error":"Unexpected endpoint or method."}'), /ends in \/v1/],
  ['a web page', raw('<!doctype html>\n<p>Welcome</p>'), /web page.*base URL/],
  ['a redirect', fail(307, '', { headers: { location: '/elsewhere' } }), /points to \/elsewhere/],
  ["llama.cpp's parse failure", fail(500, 'Failed to parse tool call arguments as JSON'), /Failed to parse/],
  ['a reply of another shape', raw({ choices: [{ delta: { tool_calls: 7 } }] }), /cannot read.*OpenAI-compatible/],
  ['a content filter', raw(end('content_filter')), /content_filter/],
])('%s fails at once, and the conversation goes on', async (_name, reply, message) => {
  const { conversation, model } = await useNotes(inTurn(reply, 'Done.'));
  expect(await conversation.run('Go')).toMatchObject({ outcome: 'failed', error: expect.stringMatching(message) });
  expect(model.requests).toHaveLength(1);
  expect((await conversation.run('Again')).text).toBe('Done.');
});

test('retries are bounded', async () => {
  const { conversation, model } = await useNotes(() => fail(500, 'Broken', NO_WAIT));
  expect((await conversation.run('Go')).error).toMatch(/500: Broken.*Gave up after 5 retries/);
  expect(model.requests).toHaveLength(6);
});

test('a server that is not running is named at once', async () => {
  const gone = await startModel(() => '');
  await gone.close();
  const { conversation, eventsOf } = await useNotes(() => '', { env: gone.env });
  expect((await conversation.run('Go')).error).toContain(`Cannot reach ${gone.origin}`);
  expect(eventsOf('step')).toHaveLength(1);
});

test('a key that goes bad pauses all children behind one message, until another is saved', async () => {
  const secrets = new Map<string, string>();
  const spawn = [0, 1, 2, 3].map((n) => call('subagent', { description: `c${n}`, prompt: `[[child:${n}]]` }));
  const script = byTag({
    lead: [
      () => {
        model.options.apiKey = 'sk-replacement';
        return spawn;
      },
      'Merged.',
    ],
    child: ['Result.'],
  });
  const { conversation, harness, model, eventsOf, waitFor } = await useNotes(script, {
    host: { interactive: true, secret: async (name) => secrets.get(name) },
  });
  const ended = conversation.run('Go');
  await waitFor('asked');
  await expect
    .poll(() => [...conversation.state.agents.keys()].map((id) => conversation.activity(id)?.note))
    .toEqual(Array(5).fill('paused'));
  expect(model.refusals.length).toBeLessThanOrEqual(5);
  secrets.set(secretName(serverOf(model.baseUrl)), 'sk-replacement');
  harness.refresh();
  expect((await ended).text).toBe('Merged.');
  expect(eventsOf('asked')).toHaveLength(1);
  expect(eventsOf('ended').map(({ outcome }) => outcome)).toEqual(Array(5).fill('done'));
});

test('a key that the server quotes stays out of the log', async () => {
  const { conversation, model, events } = await useNotes(({ headers }) => fail(422, `Cannot use ${headers.authorization}`));
  expect((await conversation.run('Go')).error).toContain('Bearer [key]');
  expect(JSON.stringify(events)).not.toContain(model.apiKey);
});

test.each([
  ['a wrong key', { SHOAL_API_KEY: 'sk-wrong' }, /refused the key.*Set SHOAL_API_KEY/],
  ['no key', { SHOAL_API_KEY: '' }, /needs a key.*Set SHOAL_API_KEY/],
  ['a key with a line break', { SHOAL_API_KEY: 'sk-a\nb' }, /line break/],
  ['a URL without a scheme', { SHOAL_BASE_URL: '127.0.0.1:1/v1', SHOAL_API_KEY: '' }, /SHOAL_BASE_URL is not usable/],
])('the command line explains %s', async (_name, env, message) => {
  const world = await useWorld(() => 'Done.', { env });
  expect(await runCli(['run', 'Go'], world)).toMatchObject({ code: 1, stderr: expect.stringMatching(message) });
  expect(world.model.refusals.length).toBeLessThanOrEqual(1);
  const fixed = { ...world, env: { ...world.env, ...world.model.env } };
  expect(await runCli(['run', '--continue'], fixed)).toMatchObject({ code: 0, stdout: 'Done.\n' });
});
