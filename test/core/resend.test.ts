// Editing one of the user's messages, which rewinds its agent.
import { expect, test, vi } from 'vitest';
import { useHarness } from '../support/harness';
import { byTag, gate, hold, silence } from '../support/model';
import { child, occurrences, statuses } from './support';

test('a fork in the turn after an edit does not inherit what was forgotten', async () => {
  const { conversation, model } = await useHarness(
    byTag({ lead: ['Answer.'], edited: [child('F', {}, 'subagent_fork'), 'Done.'], F: ['f'] }),
  );
  await conversation.run('One.');
  await conversation.run('Two.');
  await conversation.resend(conversation.state.userTurn, '[[edited]] Deux.');
  await conversation.idle();
  expect(model.from('F')[0]!.text).toContain('One.');
  expect(model.from('F')[0]!.text).not.toMatch(/Two\.|Deux\./);
});

test("an earlier child's result outlives any number of edits, and a forgotten child's does not", async () => {
  const over = gate();
  const { conversation, model, waitFor, newHarness } = await useHarness(
    byTag({
      lead: [child('A'), 'Waiting.'],
      two: [child('B'), 'Seen.'],
      edited: ['Seen.'],
      A: [[hold(over), 'Result A']],
      B: ['Result B'],
    }),
  );
  await conversation.send('One.');
  await waitFor('turn-end', ({ agent }) => agent === 'lead');
  conversation.tell('lead', 'Read along with the second.');
  await conversation.send('[[two]] Two.');
  over.open();
  await conversation.idle();
  await conversation.resend(conversation.state.userTurn, '[[edited]] Deux.');
  await conversation.idle();
  await conversation.close();
  const reopened = await newHarness().open(conversation.id);
  await reopened.resend(reopened.state.userTurn, '[[edited]] Zwei.');
  await reopened.idle();

  const counts = model
    .from('edited')
    .map(({ text }) => ['Result A', 'Read along', 'Result B', 'Two.'].map((part) => occurrences(text, part)));
  expect(counts).toEqual([
    [1, 1, 0, 0],
    [1, 1, 0, 0],
  ]);
});

test('standing context is given again when the first message is edited, and a role when it came with that message', async () => {
  const { conversation, harness, model } = await useHarness(() => 'Answer.');
  await conversation.run('One.');
  await conversation.resend(conversation.state.userTurn, 'Un.');
  await conversation.idle();
  expect(occurrences(model.requests[1]!.text, 'Working folder')).toBe(1);

  harness.roles.register({ name: 'poet', description: 'Rhymes.', prompt: 'You are a poet.' });
  const { id } = await conversation.start({ label: 'Poet', prompt: 'The brief.', agent: 'poet' });
  const seq = conversation.state.seq + 1;
  await conversation.send('Sooner.', id);
  await conversation.idle();
  await conversation.resend(seq, 'Later.');
  await conversation.idle();
  const { text } = model.requests.at(-1)!;
  expect(['You are a poet.', 'The brief.', 'Sooner.', 'Later.'].map((part) => occurrences(text, part))).toEqual([1, 1, 0, 1]);
});

test("an edit spares the user's own fork, which a stop does not", async () => {
  const { conversation, model, waitFor } = await useHarness(byTag({ lead: ['Answer.'], edited: ['Edited.'], F: [silence()] }));
  await conversation.run('One.');
  await conversation.fork({ prompt: '[[F]]' });
  await model.waitFor('F');
  await conversation.resend(conversation.state.userTurn, '[[edited]] Un.');
  await waitFor('ended', ({ text }) => text === 'Edited.');
  expect(statuses(conversation)['[[F]]']).toBe('running');
  conversation.stop();
  await conversation.idle();
  expect(statuses(conversation)['[[F]]']).toBe('stopped');
});

test('an edit ends a compaction, whose summary would bring the old message back', async () => {
  const { conversation, model, eventsOf } = await useHarness(({ tools }) => (tools.length ? 'Answer.' : silence()));
  await conversation.run('One.');
  const compacting = expect(conversation.compact()).rejects.toThrow('Stopped');
  await model.waitFor(({ tools }) => tools.length === 0);
  await conversation.resend(conversation.state.userTurn, 'Un.');
  await Promise.all([compacting, conversation.idle()]);
  expect([eventsOf('compacted'), model.requests.at(-1)!.text.includes('One.')]).toEqual([[], false]);
});

test('an edit that cannot be logged is refused with the reason', async () => {
  const { conversation } = await useHarness(() => 'Answer.');
  await conversation.run('One.');
  vi.spyOn(conversation.log.file, 'append').mockImplementationOnce(() => {
    throw new Error('No space left');
  });
  await expect(conversation.resend(conversation.state.userTurn, 'Un.')).rejects.toThrow('No space left');
});
