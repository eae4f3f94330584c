import { test } from 'vitest';
import { useHarness } from '../support/harness';
import { call, silence, usage } from '../support/model';
import { report, scale, time } from './report';

test('a long conversation', async () => {
  const steps = 1000 * scale;
  let made = 0;
  let cutOff = false;
  const { conversation, harness, model, newHarness } = await useHarness(
    () => [
      usage({ input: 100, cached: 0 }),
      cutOff ? silence() : made++ < steps ? call('read', { file_path: 'a.txt' }) : 'Done.',
    ],
    { files: { 'a.txt': 'A line of about forty characters or so.\n'.repeat(25) }, model: { strict: false, record: false } },
  );
  // A window that nothing fills, so that no compaction shortens what is timed.
  const vast = (into: typeof harness) => {
    const base = into.model();
    into.models.register({
      name: 'vast',
      server: base.server,
      contextWindow: 1e9,
      stream: (request, sink) => base.stream(request, sink),
    });
  };
  vast(harness);
  conversation.setModel({ model: 'vast' });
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
  vast(next);
  const resume = async () => {
    const reopened = await next.open(conversation.id);
    await reopened.resume();
    await reopened.idle();
  };
  report(`open and resume ${size}, to its answer`, await time(resume), 'ms');
});
