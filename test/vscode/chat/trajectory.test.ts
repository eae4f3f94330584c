import { expect, test } from 'vitest';
import { PAGE_SPANS, Timeline } from '../../../src/protocol/view/timeline';
import { inspect } from '../../../src/vscode/chat/inspect';
import { useModel } from '../../support/fixtures';
import { useHarness } from '../../support/harness';
import { call, type ModelRequest, think } from '../../support/model';

interface Wire {
  role: string;
  content: string | { text?: string }[];
  reasoning_content?: string;
  tool_calls?: { function: { name: string; arguments: string } }[];
}

/** Each piece of each message in a request's body, in order. */
const piecesOf = ({ body }: ModelRequest) =>
  (body.messages as Wire[]).flatMap(({ role, content, reasoning_content, tool_calls = [] }) =>
    [
      { role: 'reasoning', text: reasoning_content },
      ...(typeof content === 'string' ? [{ text: content }] : content).map(({ text }) =>
        text === undefined ? { role: 'image', text: expect.stringMatching(/^image\/png /) } : { role, text },
      ),
      ...tool_calls.map((each) => ({ role: 'call', text: `${each.function.name} ${each.function.arguments}` })),
    ].filter(({ text }) => text),
  );

test('every step shows what its server received, through a fork, a broken call, a resend and a change of model', async () => {
  const other = await useModel(() => 'From elsewhere.');
  const { conversation, model, eventsOf, harness } = await useHarness(({ tag, step }) => {
    if (tag === 'lead' && step === 0) return [think('A private plan.'), 'Looking.', call('read', '{"file_path": ')];
    if (tag === 'split' && step === 0) return call('subagent_fork', { description: 'Fork', prompt: '[[fork]] Go.' });
    return [think('Enough.'), 'Done.'];
  });
  const profile = { model: 'deepseek-flash', keyVariable: 'SHOAL_API_KEY' };
  const models = {
    seeing: { ...profile, baseUrl: model.baseUrl, images: true },
    blind: { ...profile, baseUrl: other.baseUrl, images: false },
  };
  harness.refresh({ ...harness.settings, models, model: 'seeing' });
  await expect.poll(() => harness.findModel('blind')).toBeDefined();
  await conversation.send({ text: 'Look', images: [{ mime: 'image/png', data: Buffer.from('pixels') }] });
  await conversation.idle();
  await conversation.run('[[split]] Share it');
  await conversation.run('Forgotten later');
  await conversation.resend(eventsOf('message').findLast(({ kind }) => kind === 'user')!.seq, 'Instead');
  await conversation.idle();
  conversation.setModel({ model: 'blind' });
  await conversation.run('Again');

  const requests = [...model.requests, ...other.requests];
  expect(eventsOf('step')).toHaveLength(8);
  for (const [k, { seq }] of eventsOf('step').entries()) {
    const [system, tools, ...messages] = (await inspect(conversation, seq)).sent;
    expect([system, ...messages], `step ${k}`).toEqual(piecesOf(requests[k]!));
    expect(JSON.parse(tools!.text)).toEqual(requests[k]!.body.tools.map((tool: { function: object }) => tool.function));
  }
});

test('the pages of a long timeline hold every span, and follow each other on the axis', async () => {
  const { conversation } = await useHarness(({ step }) => (step < 16 ? Array(100).fill(call('job_list')) : 'Done.'), {
    model: { record: false },
  });
  await conversation.run('Go');
  const timeline = new Timeline(conversation.state);
  while (timeline.seq < conversation.state.seq) timeline.apply(conversation.log.read(timeline.seq + 1));
  const [first, last] = [timeline.page(PAGE_SPANS), timeline.page()];
  expect([first, last]).toMatchObject([
    { earlier: false, later: true, from: 0 },
    { earlier: true, later: false },
  ]);
  expect(first.to).toBeGreaterThanOrEqual(last.from);
  const keys = [first, last].flatMap(({ lanes }) => lanes[0]!.spans.map(({ key }) => key));
  expect(new Set(keys).size).toBe(timeline.spans.length);
});
