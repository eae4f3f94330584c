import { expect, onTestFinished, test, vi } from 'vitest';
import type { Conversation } from '../../../src/core/conversation';
import type { ChatView, Item } from '../../../src/protocol/view/chat';
import { diff } from '../../../src/protocol/view/patch';
import { Timeline } from '../../../src/protocol/view/timeline';
import { Presenter } from '../../../src/vscode/chat/presenter';
import { useHarness } from '../../support/harness';
import { byTag, call, cut, gate, hold, pace, silence, think } from '../../support/model';

const child = (name: string, more = {}) => call('subagent', { description: name, prompt: `[[${name}]] Go.`, ...more });
const ofKind = <Kind extends Item['kind']>({ items }: ChatView, kind: Kind) =>
  items.filter((item): item is Extract<Item, { kind: Kind }> => item.kind === kind);

/** Draws after every event, which is more often than the editor does, and keeps all that would be posted. */
function watch(conversation: Conversation) {
  const posted: string[] = [];
  let last: ChatView | undefined;
  const draw = () => {
    const view = presenter.view(true);
    posted.push(JSON.stringify(diff(last, view)) ?? '');
    return (last = view);
  };
  const presenter: Presenter = new Presenter(conversation, draw);
  onTestFinished(presenter.dispose);
  return { presenter, posted, draw };
}

test('text on screen is posted once, and text that is not on screen is never posted', async () => {
  const words = Array.from({ length: 400 }, (_, k) => `word${k};`);
  const { conversation } = await useHarness(
    byTag({
      lead: [child('quiet', { run_in_background: false }), [pace({ chunkChars: 100 }), think('secret thought'), words.join('')]],
      quiet: [call('read', { file_path: 'a.txt' }), 'secret result'],
    }),
    { files: { 'a.txt': 'secret file' } },
  );
  const { posted } = watch(conversation);
  await conversation.run('Go');
  const text = posted.flatMap((patch) => [...patch.matchAll(/"(?:append|text)":"([word\d;]+)"/g)].map((match) => match[1]));
  expect(text.join('')).toBe(words.join(''));
  expect(posted.join()).not.toContain('secret');
});

test('a transcript that was followed live equals one that is opened afterwards', async () => {
  let tries = 0;
  const { conversation } = await useHarness(
    byTag({
      lead: [
        [
          think('Split.'),
          'First this.',
          child('a'),
          call('read', { file_path: 'none' }),
          child('b', { run_in_background: false }),
        ],
        () => (tries++ === 0 ? ['Lost words', cut()] : call('write', { file_path: 'x.txt', content: 'x' })),
        'Done.',
      ],
      a: ['A.'],
      b: ['B.'],
    }),
  );
  const live = watch(conversation);
  await conversation.run('Go');
  const view = live.draw();
  expect(view).toEqual(watch(conversation).draw());
  expect(
    view.items
      .map(({ kind }) => kind)
      .filter((kind) => kind !== 'notices')
      .slice(0, 7),
  ).toEqual(['message', 'thought', 'text', 'card', 'tool', 'tool', 'text']);
  expect(ofKind(view, 'card')[0]!.groups[0]!.rows.map(({ label, status }) => `${label} ${status}`)).toEqual(['a done', 'b done']);
  expect(view.items.at(-1)).toMatchObject({ changes: { files: 1, added: 1, canUndo: true } });
  expect(JSON.stringify(view)).not.toContain('Lost words');
});

test('a message to a busy agent waits at the end, and then stands where it was read', async () => {
  const going = gate();
  const { conversation } = await useHarness(({ step }) => (step === 0 ? ['Before', hold(going), call('job_list')] : 'After'));
  const { draw } = watch(conversation);
  const texts = () =>
    draw().items.flatMap((item) => ('text' in item ? `${item.text}${'queued' in item && item.queued ? '…' : ''}` : []));
  await conversation.send('One');
  await expect.poll(texts).toEqual(['One', 'Before']);
  await conversation.send('Two');
  expect(texts()).toEqual(['One', 'Before', 'Two…']);
  going.open();
  await conversation.idle();
  expect(texts()).toEqual(['One', 'Before', 'Two', 'After']);
});

test('paging reaches every message in order, with a bounded number on screen', async () => {
  const { conversation } = await useHarness(() => 'Yes.', { model: { strict: false, record: false } });
  const presenter = new Presenter(conversation, () => {});
  const numbers = () => ofKind(presenter.view(true), 'message').map(({ text }) => Number(text));
  for (let k = 0; k < 200; k++) await conversation.run(String(k));
  expect(numbers().at(-1)).toBe(199);
  for (const direction of ['earlier', 'later'] as const) {
    const seen = new Set(numbers());
    while (presenter.view(true)[direction]) {
      presenter.pager.turn(direction);
      const shown = numbers();
      expect(shown).toEqual(shown.map((_, k) => shown[0]! + k));
      expect(shown.length).toBeLessThan(100);
      expect(shown.some((number) => seen.has(number))).toBe(true);
      for (const number of shown) seen.add(number);
    }
    expect(seen.size).toBe(200);
  }

  const reading = numbers()[0];
  for (let k = 200; k < 300; k++) await conversation.run(String(k));
  expect(numbers()[0]).toBe(reading);
  expect(presenter.view(true).later).toBe(true);
});

test('a long card keeps the rows that need attention, and a huge message and output stay in the log', async () => {
  const { conversation } = await useHarness(
    byTag({
      lead: [[...Array.from({ length: 40 }, (_, k) => child(`done:${k}`)), child('asks')], 'Waiting.'],
      done: ['x'.repeat(200_000)],
      asks: [call('ask_user', { question: 'Which?' })],
    }),
    { host: { interactive: true } },
  );
  const presenter = new Presenter(conversation, () => {});
  await conversation.send('y'.repeat(500_000));
  const group = () => ofKind(presenter.view(true), 'card')[0]?.groups[0];
  await expect.poll(group).toMatchObject({ total: 41, done: 40 });
  await expect.poll(() => group()!.rows.at(-1)).toMatchObject({ label: 'asks', phase: 'question' });
  expect(group()!.rows.length).toBeLessThan(8);
  expect(JSON.stringify(presenter.view(true)).length).toBeLessThan(10_000);
  presenter.open.add(group()!.key);
  expect(group()!.rows).toHaveLength(41);
});

test('after a restart, cut work shows as stopped, and its pause is left out of the trajectory', async () => {
  const { conversation, model, newHarness } = await useHarness(byTag({ lead: [child('slow'), 'Fine.'], slow: [silence()] }));
  await conversation.send('Go');
  await model.waitFor('slow');
  await conversation.close();
  const reopened = await newHarness().open(conversation.id);
  const view = new Presenter(reopened, () => {}).view(true);
  expect(view).toMatchObject({ resume: {}, background: { agents: 0 }, agent: { busy: false } });
  expect(ofKind(view, 'card')[0]).toMatchObject({ since: undefined, groups: [{ rows: [{ status: 'stopped' }] }] });

  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 3_600_000, shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());
  model.script = () => 'Done.';
  await reopened.resume();
  await reopened.idle();
  const timeline = new Timeline(reopened.state);
  while (timeline.seq < reopened.state.seq) timeline.apply(reopened.log.read(timeline.seq + 1));
  const { lanes, to } = timeline.page();
  expect(to).toBeLessThan(60_000);
  expect(lanes[1]!.spans.map(({ kind }) => kind)).toEqual(['message', 'open', 'model', 'model']);
  expect(timeline.spans.filter((span) => span.to === undefined)).toEqual([]);
});
