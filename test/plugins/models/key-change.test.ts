import { expect, test } from 'vitest';
import { useHarness } from '../../support/harness';
import { fail, gate } from '../../support/model';

test.each([
  ['the same key is not sent again', 'sk-old', ['Bearer sk-old']],
  ['a new key is tried at once', 'sk-new', ['Bearer sk-old', 'Bearer sk-new']],
])('after a refresh during a refused request, %s', async (_name, next, sent) => {
  let key = 'sk-old';
  const refreshed = gate();
  const { harness, conversation, model } = await useHarness(async () => (await refreshed, fail(401, 'Wrong key')), {
    model: { apiKey: null },
    host: { interactive: true, secret: async () => key },
  });
  await conversation.send('Go');
  await model.waitFor(() => true);
  key = next;
  harness.refresh();
  refreshed.open();
  await expect.poll(() => conversation.state.requests.size).toBe(1);
  expect(model.requests.map(({ headers }) => headers.authorization)).toEqual(sent);
});
