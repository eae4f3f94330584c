import { expect, test } from 'vitest';
import { isBusy } from '../../../src/protocol/tree';
import { itemsOf } from '../../../src/protocol/view/items';
import { agentRow } from '../../../src/protocol/view/rows';
import type { Source } from '../../../src/protocol/view/source';
import { Transcript } from '../../../src/protocol/view/transcript';
import type { Conversation } from '../../../src/sdk';
import { child, probe } from '../../core/support';
import { useHarness } from '../../support/harness';
import { byTag, call, gate } from '../../support/model';

function sourceOf({ state, log, jobs, scheduler }: Conversation, open: string[] = []): Source {
  return {
    state,
    open: new Set(open),
    read: (seq) => log.read(seq),
    activity: (agent) => scheduler.activity(agent),
    tail: (seq) => jobs.tail(seq),
    canMove: (seq) => jobs.canMove(seq),
  };
}

function itemsFor(conversation: Conversation, id: string, open?: string[]) {
  const [source, agent] = [sourceOf(conversation, open), conversation.agent(id)];
  const transcript = new Transcript(source.read, source.state.cwd);
  for (const event of conversation.log.events(agent)) transcript.apply(event);
  return itemsOf(source, agent, { transcript, from: 0, to: Infinity });
}

test("each child's row gives its model, tool, time and tokens, and its brief and transcript outlast it", async () => {
  const slow = probe();
  const work = [call('probe', { name: 'survey', hold: true }), 'Found it.'];
  const { conversation, waitFor } = await useHarness(
    byTag({ lead: [[child('A'), child('B'), child('C')], 'Waiting.'], A: work, B: work, C: work }),
    { plugins: slow.plugins },
  );
  await conversation.send('Go.');
  const ids = ['a1', 'a2', 'a3'];
  await Promise.all([waitFor('turn-end'), ...ids.map((id) => waitFor('step-end', ({ agent }) => agent === id))]);
  expect(isBusy(conversation.state)).toBe(true);
  const row = (id: string) => agentRow(sourceOf(conversation), conversation.agent(id), true);
  for (const id of ids) {
    expect(row(id)).toMatchObject({
      status: 'running',
      model: 'deepseek-flash',
      tool: 'probe survey',
      since: expect.any(Number),
    });
    expect(row(id).spent.input).toBeGreaterThan(0);
  }

  slow.release.open();
  await conversation.idle();
  expect(row('a2')).toMatchObject({ status: 'done', tool: undefined, detail: { brief: '[[B]] Work.', result: 'Found it.' } });
  expect(itemsFor(conversation, 'a2')).toMatchObject([
    { kind: 'message', text: '[[B]] Work.' },
    { kind: 'tool', name: 'probe', state: 'done' },
    { kind: 'text', text: 'Found it.' },
    { kind: 'evidence' },
  ]);
});

test('20 MB of tool output puts at most 70 KB on the page, while it streams and when it is over', async () => {
  const [printed, huge] = [gate(), 'a line of output\n'.repeat(1_200_000)];
  const loud = probe({ run: async (_input, ctx) => (ctx.output(huge), await printed, huge) });
  const { conversation, waitFor } = await useHarness(byTag({ lead: [call('probe', { name: 'x' }), 'Done.'] }), {
    plugins: loud.plugins,
  });
  const answer = conversation.run('Go.');
  const { call: seq } = await waitFor('begin');
  const shown = () => JSON.stringify(itemsFor(conversation, 'lead', [`c${seq}`]));
  const streaming = shown();
  printed.open();
  await answer;
  for (const page of [streaming, shown()]) {
    expect(page).toContain('a line of output');
    expect(page.length).toBeLessThan(70_000);
  }
});
