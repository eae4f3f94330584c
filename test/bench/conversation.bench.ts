import { expect, test } from 'vitest';
import { useHarness, withWindow } from '../support/harness';
import { call, silence, usage } from '../support/model';
import { median, report, scale, time } from './report';

// A window that nothing fills, so that no compaction shortens what is timed.
const options = {
  ...withWindow(1e9),
  files: { 'a.txt': 'A line of about forty characters or so.\n'.repeat(25) },
  model: { strict: false, record: false },
};

test('a long conversation', async () => {
  const steps = 1000 * scale;
  let made = 0;
  let cutOff = false;
  const { conversation, model, newHarness } = await useHarness(
    () => [
      usage({ input: 100, cached: 0 }),
      cutOff ? silence() : made++ < steps ? call('read', { file_path: 'a.txt' }) : 'Done.',
    ],
    options,
  );
  await conversation.run('Read.');
  const size = `a conversation of ${steps.toLocaleString('en')} steps`;
  const fork = () => conversation.fork({ prompt: 'Think.' }).then(() => conversation.idle());
  report(`fork of ${size}, to its answer`, await time(fork, 3), 'ms');

  cutOff = true;
  await conversation.send('Go on.');
  while (model.inFlight === 0) await new Promise(setImmediate);
  await conversation.close();
  cutOff = false;
  const next = newHarness();
  const resume = async () => {
    const reopened = await next.open(conversation.id);
    await reopened.resume();
    await reopened.idle();
  };
  report(`open and resume ${size}, to its answer`, await time(resume), 'ms');
});

test.each([200 * scale, 2000 * scale])('compaction after %i steps', async (steps) => {
  let left = steps;
  const { conversation } = await useHarness(
    () => [usage({ input: 100, cached: 0 }), left-- > 0 ? call('read', { file_path: 'a.txt' }) : 'Done.'],
    options,
  );
  const compact = async () => expect(await conversation.compact()).toBe(true);
  const count = steps.toLocaleString('en');
  await conversation.run('Read.');
  report(`compaction of ${count} steps`, await time(compact), 'ms');
  // What an earlier summary stands for should cost nothing again.
  const later = [];
  for (let run = 0; run < 3; run++) {
    left = 20;
    await conversation.run('Read on.');
    later.push(await time(compact));
  }
  report(`compaction of 20 more steps, after ${count}`, median(later), 'ms');
});
