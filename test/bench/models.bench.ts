import { expect, test } from 'vitest';
import { inTurn, useNotes } from '../plugins/models/support';
import { call, pace, usage, type Reply } from '../support/model';
import { report, scale, time } from './report';

const light = { model: { strict: false, record: false } };
const counted = usage({ input: 1000, output: 10 });

test('a long context', async () => {
  const steps = 300 * scale;
  const replies: Reply[] = Array(steps).fill([call('note', { size: 2000 }), counted]);
  const { conversation, notes } = await useNotes(inTurn(...replies, 'Done.'), light);
  report(`a step, over ${steps} that each add 2 KB`, (await time(() => conversation.run('Go'))) / steps, 'ms', { atMost: 5 });
  expect(notes).toHaveLength(steps);
});

test('long arguments', async () => {
  const text = 'a {"quoted"} line\n'.repeat(50_000 * scale);
  const { conversation, notes } = await useNotes(
    inTurn([call('note', { text }), pace({ chunkChars: 20 }), counted], 'Done.'),
    light,
  );
  report(`a call of ${scale} MB, in deltas of 20 characters`, await time(() => conversation.run('Go')), 'ms');
  expect(notes).toHaveLength(1);
});
