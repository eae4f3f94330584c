// Takes the README's pictures: the demo of `npm start`, played on a copy of this repository.
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'vitest';
import { DEMO_OPTIONS, DEMO_REQUEST, demoChild, demoScript } from '../support/demo';
import { useEditor } from '../support/editor';
import { useFolder, useModel } from '../support/fixtures';
import { gate, hold } from '../support/model';
import { makeRoomForTree, untilRow } from './shared-editor';

test('the pictures', async () => {
  const workspace = join(useFolder(), 'shoal');
  for (const name of ['src', 'docs', 'README.md', 'package.json']) cpSync(name, join(workspace, name), { recursive: true });
  const [demo, taken] = [demoScript(), gate()];
  const model = await useModel(async (request) => {
    const reply = await demo(request);
    const slow = demoChild(request) && !demoChild(request)!.description.startsWith('Map');
    return slow && typeof reply === 'string' ? [reply.slice(0, 20), hold(taken), reply.slice(20)] : reply;
  }, DEMO_OPTIONS);
  const settings = {
    'editor.minimap.enabled': false,
    'typescript.validate.enable': false,
    'remote.autoForwardPorts': false,
    'workbench.hover.delay': 600_000,
    'editor.wordWrap': 'on',
  };
  const editor = await useEditor({ model, workspace, settings, height: 820, pixelRatio: 1.5 });
  const save = (name: string) => editor.page.screenshot({ path: `media/readme-${name}.png` });
  await editor.evaluate(
    async (vscode, path) => void (await vscode.window.showTextDocument(vscode.Uri.file(path))),
    join(workspace, 'src/core/loop.ts'),
  );
  await makeRoomForTree(editor, 200);

  await editor.send(DEMO_REQUEST);
  await untilRow(editor, 'Map the packages folder', 'done');
  await editor
    .treeItem(/writing/)
    .nth(1)
    .waitFor();
  await editor.treeItem(/^List the docs/).hover();
  await save('agents');

  taken.open();
  await editor.chat.getByText('Docs about subagents', { exact: true }).waitFor();
  await untilRow(editor, 'Start three.*', 'idle');

  await editor.command('shoal.showTrajectory');
  const page = editor.webview('tab');
  await page
    .getByRole('group', { name: 'Summarise the README' })
    .getByRole('button', { name: /^Model/ })
    .last()
    .click();
  await page.getByTestId('answered').waitFor();
  await save('trajectory');
});
