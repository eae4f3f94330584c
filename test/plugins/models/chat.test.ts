import { expect, test } from 'vitest';
import { useHarness } from '../../support/harness';
import { byTag, call, think } from '../../support/model';

test('a turn with reasoning and a call makes requests that a strict server takes', async () => {
  const { conversation, model } = await useHarness(byTag({ lead: [[think('Hm.'), call('job_list')], 'Done.'] }));
  expect(await conversation.run('Hi')).toMatchObject({ outcome: 'done', text: 'Done.' });
  expect(model.requests[1]!.body.messages.at(-2)).toMatchObject({ reasoning_content: 'Hm.', content: '' });
});
