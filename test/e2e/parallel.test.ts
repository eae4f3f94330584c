import { expect, test } from 'vitest';
import { DEMO_OPTIONS, DEMO_REQUEST, demoChild, demoScript } from '../support/demo';
import { useEditor } from '../support/editor';
import { useModel } from '../support/fixtures';
import { gate, hold, type ModelRequest } from '../support/model';
import { makeRoomForTree, statusBar, untilRow } from './shared-editor';

const files = {
  'README.md': '# Orchard\n\nOrchard keeps track of fruit trees.\n\n## Planting\n',
  'package.json': '{ "name": "orchard", "version": "2.0.0" }',
  'packages/apples/index.ts': '',
  'packages/pears/index.ts': '',
  'docs/subagents.md': '# Picking with subagents\n',
};

test('three subagents overlap, one is interrupted from the tree, and the other two are merged', async () => {
  const [demo, released] = [demoScript(), gate()];
  const held = new Map<string, ModelRequest>();
  const model = await useModel(
    async (request) => {
      const [child, reply] = [demoChild(request), await demo(request)];
      if (!child || request.allResults.length !== 1) return reply;
      held.set(child.description, request);
      return [hold(released), reply].flat();
    },
    { models: DEMO_OPTIONS.models },
  );
  const editor = await useEditor({ model, files, height: 1000 });
  await makeRoomForTree(editor, 260);
  await editor.send(DEMO_REQUEST);

  // Each has run a real tool, and all three requests are open at once.
  await expect.poll(() => held.size, { timeout: 60_000 }).toBe(3);
  expect([...held.values()].map(({ endedAt, closedAt }) => endedAt ?? closedAt)).toEqual([undefined, undefined, undefined]);
  for (const name of held.keys()) await untilRow(editor, name, 'running');
  await statusBar(editor).getByText('3 running').waitFor();
  await editor.treeItem(/^List the docs/).hover();
  await editor.screenshot('three running');

  await editor.treeAction(/^List the docs/, 'Interrupt Agent');
  await held.get('List the docs about subagents')!.over;
  await untilRow(editor, 'List the docs about subagents', 'stopped');
  await untilRow(editor, 'Summarise the README', 'running');
  released.open();

  const answer = editor.chat.getByTestId('answer').filter({ hasText: 'Here are the merged results.' });
  await answer.getByText('No result from this subagent.').waitFor();
  expect(await answer.innerText()).toMatch(/packages\/apples[^]*packages\/pears[^]*Orchard keeps track of fruit trees/);
  await untilRow(editor, 'Map the packages folder', 'done');
  const leadRequests = model.requests.filter((request) => !demoChild(request));
  expect(leadRequests).toHaveLength(3);
  expect(leadRequests[2]!.news).toContain('was stopped by the user');
  await editor.screenshot('two merged');
});
