import { expect, test } from 'vitest';
import { useHarness } from '../support/harness';

const DEFAULT_TOOLS =
  'ask_user bash delete edit glob grep job_kill job_list job_output move ralph read subagent subagent_fork web_fetch write';

test('the prompt and every default tool fit in 10 KB, and hold no clock or path', async () => {
  const { conversation, model, workspace } = await useHarness(() => 'Hello.');
  await conversation.run('Hi.');
  const { tools, system, body } = model.requests[0]!;
  expect(tools.toSorted().join(' ')).toBe(DEFAULT_TOOLS);
  const sent = JSON.stringify([system, body.tools]);
  expect(Buffer.byteLength(sent)).toBeLessThan(10_000);
  expect(sent).not.toContain(workspace);
  expect(sent).not.toMatch(/20\d\d-/);
});

test('the prompt says when to choose each way to delegate, only while it is offered', async () => {
  const { conversation, harness, model } = await useHarness(() => 'Hello.');
  await conversation.run('Hi.');
  harness.refresh({ ...harness.settings, tools: { workflow: true, ralph: false } });
  await conversation.run('Hi.');
  const named = model.requests.map(({ system }) =>
    ['subagent ', 'subagent_fork', 'workflow', 'ralph'].filter((name) => system.includes(name)),
  );
  expect(named).toEqual([
    ['subagent ', 'subagent_fork', 'ralph'],
    ['subagent ', 'subagent_fork', 'workflow'],
  ]);
});
