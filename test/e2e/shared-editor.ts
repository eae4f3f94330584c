// One editor for all the tests of a file, each of which gets a new conversation and sets its own script.
import { afterAll, afterEach, beforeAll, beforeEach, expect } from 'vitest';
import { type Editor, type EditorOptions, openEditor } from '../support/editor';
import { call, type ScriptedModel, startModel } from '../support/model';

export function shareEditor(options: EditorOptions = {}) {
  const shared = {} as { editor: Editor; model: ScriptedModel };
  beforeAll(async () => {
    shared.model = await startModel(() => 'No script is set.');
    shared.editor = await openEditor({ height: 1000, ...options, model: shared.model });
    await makeRoomForTree(shared.editor);
  });
  beforeEach(async () => {
    await newConversation(shared.editor);
    await shared.editor.command('notifications.clearAll');
    shared.model.requests.length = 0;
  });
  afterEach(async ({ task }) => {
    if (task.result?.state === 'fail') await shared.editor.screenshot(`failed ${task.name}`);
    await shared.editor.command('workbench.action.closeQuickOpen');
    await shared.editor.command('shoal.stopAll');
    expect(shared.model.refusals).toEqual([]);
  });
  afterAll(async () => {
    await shared.editor?.close();
    await shared.model.close();
  });
  return shared;
}

/** A tree draws only the rows that fit. */
export async function makeRoomForTree(editor: Editor, height = 420) {
  await editor.openChat();
  await editor.resizeSidebar(420);
  const sidebar = (await editor.page.locator('.part.sidebar').boundingBox())!;
  const header = (await editor.page.getByRole('button', { name: 'Agents Section' }).boundingBox())!;
  await editor.page.mouse.move(header.x + 100, header.y);
  await editor.page.mouse.down();
  await editor.page.mouse.move(header.x + 100, sidebar.y + sidebar.height - height, { steps: 4 });
  await editor.page.mouse.up();
}

/** Starts a child whose label is also its tag. */
export const delegate = (name: string, more: object = {}, tool = 'subagent') =>
  call(tool, { description: name, prompt: `[[${name}]] Do your part.`, ...more });

/** Waits until the tree shows this agent in this state. */
export const untilRow = (editor: Editor, name: string, state: string) =>
  editor.treeItem(new RegExp(`^${name}, ${state}`)).waitFor();

export const statusBar = (editor: Editor) => editor.page.locator('[id="shoal.shoal.shoal.status"]');

/** Also waits for the chat to take the focus, which would otherwise close the next picker. */
export async function newConversation(editor: Editor) {
  await editor.command('workbench.action.focusStatusBar');
  await editor.command('shoal.newConversation');
  await editor.chat.getByTestId('intro').waitFor();
  await untilComposerFocused(editor);
}

export function untilComposerFocused(editor: Editor) {
  return expect.poll(() => editor.chat.locator('textarea:focus').evaluate(() => document.hasFocus())).toBe(true);
}
