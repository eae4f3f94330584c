import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { call, cut, finish, gate, hold, raw, think, type Reply } from '../../support/model';
import { delta, end, fragment, inTurn, useNotes } from './support';

const A = '{"text":"a"}';
const B = '{"text":"b"}';
const [a, b] = [{ text: 'a' }, { text: 'b' }];
const whole = (args: unknown, rest: object = {}) => fragment({ name: 'note', args, ...rest });
const pieces = (...all: string[]) => all.map((args) => whole(args, { index: 0, id: 'a' }));
const sse = (event: object) => `data: ${JSON.stringify(event)}\n\n`;

async function play(...replies: Reply[]) {
  const world = await useNotes(inTurn(...replies, 'Done.'));
  const ended = await world.conversation.run('Go');
  const replayed = world.model.requests.at(-1)!.body.messages.find(({ role }: { role: string }) => role === 'assistant');
  return { ...world, ended, replayed };
}

describe('calls are assembled from', () => {
  test.each<[string, object[], object[]]>([
    ['two whole calls at index 0', [whole(A, { index: 0, id: 'a' }), whole(B, { index: 0, id: 'b' })], [a, b]],
    ['two whole calls with neither index nor id', [whole(A), whole(B)], [a, b]],
    ['two calls with one id', [whole(A, { index: 0, id: 'x' }), whole(B, { index: 1, id: 'x' })], [a, b]],
    ['two calls with one id and one index', [whole(A, { index: 0, id: 'x' }), whole(B, { index: 0, id: 'x' })], [a, b]],
    [
      'later deltas with an empty id and name',
      [whole('', { index: 0, id: 'a' }), ...['{"text"', ':"a"}'].map((args) => fragment({ index: 0, id: '', name: '', args }))],
      [a],
    ],
    ['the id and name on every delta', ['{"text"', ':"a"}', ''].map((args) => whole(args, { index: 0, id: 'a' })), [a]],
    ['a call repeated whole', [whole(A, { index: 0, id: 'a' }), whole(A, { index: 0, id: 'a' })], [a]],
    ['a call repeated without its id', [whole(A, { index: 0, id: 'a' }), whole(A, { index: 0 })], [a]],
    ['a new id on every delta', [whole('{"text"', { index: 0, id: 'a' }), fragment({ index: 0, id: 'b', args: ':"a"}' })], [a]],
    ['an index that counts fragments', [whole('{"text"', { index: 0, id: 'a' }), fragment({ index: 1, args: ':"a"}' })], [a]],
    ['a name that comes last', [fragment({ index: 0, id: 'a', args: A }), fragment({ index: 0, name: 'note' })], [a]],
    ['a placeholder before the arguments', [whole('{}', { index: 0, id: 'a' }), fragment({ index: 0, args: A })], [a]],
    ['arguments that are an object', [whole(a, { index: 0, id: 'a' })], [a]],
    ['no arguments, then another call', [whole('', { index: 0, id: 'a' }), whole(B, { index: 0, id: 'b' })], [{}, b]],
    ['arguments sent again from their start', pieces('{"te', '{"text":', '{"text":"a', A, A), [a]],
    ['arguments sent again after a key', pieces('{"text":', '{"text":"', A), [a]],
    ['a nested object that starts like its parent', pieces('{"x":', '{"x":1}', ',"text":"a"}'), [a]],
    ['arguments encoded twice', pieces(JSON.stringify(A)), [a]],
    ['null for no arguments', pieces('null'), [{}]],
    ['a call repeated with other spacing', [...pieces(A), whole('{ "text": "a" }', { index: 0, id: 'a' })], [a]],
    ['a call repeated encoded twice', [...pieces(A), whole(JSON.stringify(A), { index: 0, id: 'a' })], [a]],
    ['a call repeated at the next index', [...pieces(A), whole(A, { index: 1, id: 'a' })], [a]],
    ['two equal calls with their own ids', [...pieces(A), whole(A, { index: 1, id: 'b' })], [a, a]],
    ['a name in pieces', [fragment({ index: 0, id: 'a', name: 'no' }), fragment({ index: 0, name: 'te', args: A })], [a]],
    ['a name sent again from its start', [fragment({ index: 0, id: 'a', name: 'no' }), ...pieces(A)], [a]],
    [
      'placeholders for all calls first',
      [...pieces('{}'), whole('{}', { index: 1, id: 'b' }), fragment({ index: 0, args: A }), fragment({ index: 1, args: B })],
      [a, b],
    ],
    ['a finish reason after each call', [...pieces(A), end(), whole(B, { index: 1, id: 'b' })], [a, b]],
    [
      'interleaved calls',
      [whole('{"text"', { index: 0, id: 'a' }), whole(B, { index: 1, id: 'b' }), fragment({ index: 0, args: ':"a"}' })],
      [a, b],
    ],
  ])('%s', async (_name, chunks, expected) => {
    const { notes, ended } = await play(raw(...chunks, end()));
    expect(notes).toEqual(expected);
    expect(ended.text).toBe('Done.');
  });
});

test('a call starts while the reply is still streaming', async () => {
  const rest = gate();
  const { conversation, notes } = await useNotes(inTurn([call('note', a), hold(rest)], 'Done.'));
  const ended = conversation.run('Go');
  await expect.poll(() => notes).toEqual([a]);
  rest.open();
  expect((await ended).text).toBe('Done.');
});

test('a signature that follows a call with no index goes back on that call', async () => {
  const extra_content = { google: { thought_signature: 'sealed' } };
  const chunks = [whole('{"text"', { id: 'a' }), fragment({ args: ':"a"}' }), delta({ tool_calls: [{ extra_content }] })];
  const { notes, replayed } = await play(raw(...chunks, end('stop')));
  expect(notes).toEqual([a]);
  expect(replayed.tool_calls).toEqual([{ id: 'a', type: 'function', function: { name: 'note', arguments: A }, extra_content }]);
});

test('calls with empty ids get unique ones, and empty arguments are replayed as {}', async () => {
  const { notes, replayed } = await play(raw(whole('', { index: 0, id: '' }), whole('', { index: 1, id: '' }), end()));
  expect(notes).toEqual([{}, {}]);
  expect(replayed.tool_calls[0].id).not.toBe(replayed.tool_calls[1].id);
  expect(replayed.tool_calls[0].function.arguments).toBe('{}');
  expect(replayed.reasoning_content).toBe('');
});

test('reasoning goes back whole, under the name that it came by', async () => {
  expect((await play([think('One. '), think('Two.'), call('note')])).replayed.reasoning_content).toBe('One. Two.');
  const renamed = await play(raw(delta({ reasoning: 'Hm.' }), whole(A, { id: 'a' }), end()));
  expect(renamed.replayed.reasoning).toBe('Hm.');
});

test('pieces of reasoning_details are replayed as one entry', async () => {
  const pieces = [{ text: 'One ' }, { text: 'two' }, { signature: 'sealed' }];
  const chunks = pieces.map((piece) => delta({ reasoning_details: [{ type: 'reasoning.text', index: 0, ...piece }] }));
  const { replayed } = await play(raw(...chunks, whole(A, { id: 'a' }), end()));
  expect(replayed.reasoning_details).toEqual([{ type: 'reasoning.text', index: 0, text: 'One two', signature: 'sealed' }]);
});

const counts = { prompt_tokens: 100, completion_tokens: 7 };
test.each<[string, object[]]>([
  ['empty choices', [end('stop'), { choices: [], usage: { ...counts, prompt_cache_hit_tokens: 64 } }]],
  ['null choices', [end('stop'), { choices: null, usage: { ...counts, prompt_tokens_details: { cached_tokens: 64 } } }]],
  ['no choices', [end('stop'), { usage: { ...counts, cached_tokens: 64 } }]],
  ['the choice', [{ choices: [{ finish_reason: 'stop', usage: { ...counts, cached_tokens: 64 } }] }]],
  ['two chunks', [0, 64].map((cached_tokens) => ({ ...end('stop'), usage: { ...counts, cached_tokens } }))],
])('usage is recorded once from %s', async (_name, chunks) => {
  const { conversation } = await play(raw(delta({ content: 'Hi' }), ...chunks));
  expect(conversation.state.spent).toMatchObject({ input: 100, cached: 64, output: 7 });
  expect(conversation.state.spent.cost).toBeCloseTo((36 * 0.3 + 64 * 0.006 + 7 * 1.2) / 1e6, 12);
});

test('a cost that the server states is used, and missing usage is estimated with no price', async () => {
  const stated = await play(raw(delta({ content: 'Hi' }), { ...end('stop'), usage: { ...counts, cost: 0.25 } }));
  expect(stated.conversation.state.spent).toMatchObject({ cost: 0.25, unpriced: false });
  const silent = await play(raw(delta({ content: 'Hi' }), end('stop')));
  expect(silent.conversation.state.spent.unpriced).toBe(true);
  expect(silent.conversation.state.spent.input).toBeGreaterThan(500);
});

const partial = whole('{"text":"cu', { index: 0, id: 'a' });
test.each<[string, Reply]>([
  ['ends with no finish reason', raw(partial)],
  ['ends with [DONE] and no finish reason', raw(partial, 'data: [DONE]\n\n')],
  ['loses its connection', [call('note', '{"text":"cu', { unfinished: true }), cut()]],
  ['breaks in a call that follows a finish reason', [raw(end(), whole('', { index: 0, id: 'a' })), cut()]],
  ['carries an error', raw(partial, { error: { code: 502, message: 'Upstream failed' }, choices: [] })],
  ['carries an error event', raw(partial, 'event: error\ndata: {"message":"Overloaded"}\n\n')],
  ['carries an error field', raw(partial, 'error: {"code":500,"message":"Slot failed"}\n\n')],
  ['carries an error object', raw(partial, { object: 'error', message: 'Engine died', code: 500 })],
  ['has half an event', raw(partial, 'data: {"choices":[{"del\n\n', fragment({ index: 0, args: 't"}' }), end())],
  ['has only comments', raw(': keep-alive\n\n')],
  ['is a JSON error', raw('{"error":{"message":"Unable to start within the 900-second timeout limit"}}')],
  ...['insufficient_system_resource', 'aborted', 'network_error', 'error'].map((reason): [string, Reply] => [
    `finishes with ${reason}`,
    raw(partial, end(reason)),
  ]),
])('a stream that %s runs nothing, and is retried', async (_name, reply) => {
  const { notes, ended, model, replayed } = await play(reply);
  expect([notes, replayed]).toEqual([[], undefined]);
  expect(model.requests).toHaveLength(2);
  expect(ended).toMatchObject({ outcome: 'done', text: 'Done.' });
});

test('a retry goes on from the calls that had started', async () => {
  const { notes, replayed } = await play([call('note', a), call('note', '{"te', { unfinished: true }), cut()]);
  expect(notes).toEqual([a]);
  expect(replayed.tool_calls).toHaveLength(1);
});

test.each(['{"text":"cu', '', '{}'])('arguments %j cut at the output limit never run', async (args) => {
  const { notes, ended } = await play([call('note', args), finish('length')]);
  expect([notes, ended.outcome]).toEqual([[], 'cut-off']);
});

test.each(['{"text":"cu', '{"text":"a"}{"text":"b"}', '{text: a}'])(
  'arguments %j that are reported as finished earn an error, and are replayed as {}',
  async (args) => {
    const { notes, model, replayed } = await play(call('note', args));
    expect(notes).toEqual([]);
    expect(model.requests[1]!.results[0]).toMatch(/^Error: .*not valid JSON/);
    expect(replayed.tool_calls[0].function.arguments).toBe('{}');
  },
);

test.each<[string, Reply]>([
  ['null and empty events', raw('data: null\n\n', 'data:\n\n', delta({ content: 'Hi' }), end('stop'))],
  ['no blank line at its end', raw(delta({ content: 'Hi' }), sse(end('stop')).trimEnd())],
  ['a break after the finish reason', [raw(delta({ content: 'Hi' }), end('stop')), cut()]],
  ['a connection that stays open after [DONE]', [raw(delta({ content: 'Hi' }), end('stop'), 'data: [DONE]\n\n'), hold(gate())]],
  [
    'the whole message again',
    raw(delta({ content: 'Hi' }), { choices: [{ message: { content: 'Hi' }, finish_reason: 'stop' }] }),
  ],
  ['plain JSON', raw(JSON.stringify({ choices: [{ message: { content: 'Hi' }, finish_reason: 'stop' }] }))],
])('a reply with %s is whole', async (_name, reply) => {
  const { ended, model } = await play(reply);
  expect([ended.text, model.requests.length]).toEqual(['Hi', 1]);
});

const megabyte = 'x'.repeat(1e6);
test.each<[string, Reply]>([
  ['an event', raw('data: ', ...Array(17).fill(megabyte))],
  ['a reply', raw(...Array(17).fill(delta({ content: megabyte })), end('stop'))],
  ['a tool call', raw(partial, ...Array(17).fill(fragment({ index: 0, args: megabyte })), end())],
])('%s that is longer than a model can write fails the agent at once', async (what, reply) => {
  const { ended, model } = await play(reply);
  expect(ended).toMatchObject({ outcome: 'failed', error: expect.stringContaining(`${what} of more than 16 MB`) });
  expect(model.requests).toHaveLength(1);
});

test('text, reasoning and calls that arrive together keep their order', async () => {
  const chunks = [{ reasoning: 'A' }, { reasoning: 'B' }, { content: 'c' }, { content: 'd' }].map(delta);
  const body = [...chunks, whole(A, { id: 'a' }), delta({ content: 'e' }), end()].map(sse).join('');
  const { conversation } = await useNotes(inTurn(raw(body), 'Done.'));
  const heard: string[] = [];
  conversation.subscribe((event) => {
    if (event.type === 'delta') heard.push(event.text);
    if (event.type === 'output' && event.call) heard.push(event.call.name);
  });
  await conversation.run('Go');
  expect(heard).toEqual(['AB', 'cd', 'note', 'e', 'Done.']);
});

test('an empty reply is retried and paid for, and in the end accepted', async () => {
  const once = await play('');
  expect(once.ended.text).toBe('Done.');
  expect(once.conversation.state.spent.input).toBe(once.model.usage.input);
  const always = await play('', '', think('Hm.'));
  expect([always.ended.outcome, always.model.requests.length]).toEqual(['empty', 3]);
});

const item = { type: 'function_call', id: 'fc', call_id: 'a', name: 'note', arguments: A };
const added = { type: 'response.output_item.added', output_index: 0, item: { ...item, arguments: '' } };
const done = { type: 'response.output_item.done', output_index: 0, item };
const argued = (delta: string) => ({ type: 'response.function_call_arguments.delta', output_index: 0, delta });
test.each<[string, object[]]>([
  ['deltas and its item', [added, argued(A), done]],
  ['deltas that lack their end', [added, argued('{"te'), done]],
  ['its item alone', [done]],
  ['the final response alone', []],
])('a Responses call is run once from %s', async (_name, events) => {
  const reply = raw(...events, { type: 'response.completed', response: { status: 'completed', output: [item] } });
  const { conversation, notes } = await useNotes(inTurn(reply, 'Done.'), { env: { SHOAL_MODEL: 'gpt-6-sol' } });
  expect([(await conversation.run('Go')).text, notes]).toEqual(['Done.', [a]]);
});

test('a lone surrogate never reaches the server', async () => {
  const { conversation, model } = await useNotes(() => 'Done.');
  await conversation.run('half \ud83d');
  expect(model.requests[0]!.text).toContain('half \ufffd');
});

test('any splitting and shape of a stream gives the same text and calls', async () => {
  const text = fc.string({ unit: fc.constantFrom('a', '{', '}', '"', '\\', '\n', ' ', 'é', '🐟'), maxLength: 12 });
  const shapes = fc.record({
    said: text,
    inputs: fc.uniqueArray(text, { minLength: 1, maxLength: 4 }),
    index: fc.constantFrom('own', 'zero', 'none'),
    id: fc.constantFrom('first', 'every', 'blank after', 'never'),
    repeatsName: fc.boolean(),
    cumulative: fc.boolean(),
    reason: fc.constantFrom('stop', 'tool_calls'),
    newline: fc.constantFrom('\n', '\r\n'),
    characters: fc.integer({ min: 1, max: 30 }),
    bytes: fc.integer({ min: 1, max: 200 }),
  });
  const { harness, model, notes } = await useNotes(() => '');
  const property = fc.asyncProperty(shapes, async (shape) => {
    const split = (all: string) => all.match(new RegExp(`[^]{1,${shape.characters}}`, 'g')) ?? [];
    const events = [
      ...split(shape.said).map((content) => delta({ content })),
      ...shape.inputs.flatMap((input, position) =>
        ['', ...split(JSON.stringify({ text: input }))].map((args, at, all) =>
          fragment({
            index: { own: position, zero: 0, none: undefined }[shape.index],
            id:
              shape.id === 'every' || (at === 0 && shape.id !== 'never') ? `c${position}` : shape.id === 'first' ? undefined : '',
            name: at === 0 || shape.repeatsName ? 'note' : null,
            // Two pieces that part after a key could as well be a nested object that was cut off.
            args: shape.cumulative && all[1] !== '{"text":' ? all.slice(0, at + 1).join('') : args,
          }),
        ),
      ),
      end(shape.reason),
    ];
    const body = Buffer.from(events.map(sse).join(': ping\n').replaceAll('\n', shape.newline));
    const chunks = Array.from({ length: Math.ceil(body.length / shape.bytes) }, (_, at) =>
      body.subarray(at * shape.bytes, (at + 1) * shape.bytes),
    );
    model.script = inTurn(raw(...chunks), 'Done.');
    await harness.create().run('Go');
    expect(notes.splice(0)).toEqual(shape.inputs.map((input) => ({ text: input })));
    expect(model.requests.at(-1)!.messages.find(({ role }) => role === 'assistant')!.text).toBe(shape.said);
  });
  await fc.assert(property, { seed: 7, numRuns: 120 });
});

test('a stream that starts with a BOM keeps its first event', async () => {
  const body = Buffer.from(`\uFEFF${[delta({ content: 'One' }), delta({ content: ', two' }), end('stop')].map(sse).join('')}`);
  const { conversation } = await useNotes(inTurn(raw(body.subarray(0, 1), body.subarray(1))));
  expect(await conversation.run('Go')).toMatchObject({ outcome: 'done', text: 'One, two' });
});
