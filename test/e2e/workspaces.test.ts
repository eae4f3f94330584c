import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { type Editor, useEditor } from '../support/editor';
import { useFolder, useModel } from '../support/fixtures';
import { byTag, call, silence } from '../support/model';
import { delegate, untilRow } from './shared-editor';

const write = (file_path: string) => call('write', { file_path, content: 'written' });

/** VS Code shows its own walkthrough until it has read the extensions', which the first call sets off. */
async function openWalkthrough(editor: Editor, step: string) {
  const open = async () => {
    await editor.command('workbench.action.closeAllEditors');
    await editor.command('workbench.action.openWalkthrough', 'shoal.shoal#start');
    await editor.page.getByText(step).first().click({ timeout: 5000 });
  };
  await vi.waitFor(open, { timeout: 60_000 });
}

test('in Restricted Mode agents only read, whatever the settings say', async () => {
  const model = await useModel(byTag({ lead: [[call('read', { file_path: 'a.txt' }), write('b.txt')], 'Tried.'] }));
  const editor = await useEditor({
    model,
    trusted: false,
    files: { 'a.txt': 'readable' },
    settings: { 'shoal.permissions': 'full' },
  });
  await editor.send('Write');
  await editor.chat.getByText('Tried.').waitFor();
  expect(model.requests[1]!.results).toEqual([expect.stringContaining('readable'), expect.stringMatching(/^Error:/)]);
  expect(existsSync(join(editor.workspace, 'b.txt'))).toBe(false);
  await editor.palette('Shoal: Choose Permissions');
  await editor.toast('In Restricted Mode, agents can only read.').waitFor();
});

test('with no folder and a misspelt setting, each gets a message and the conversation goes on', async () => {
  const model = await useModel(byTag({ lead: [call('read', { file_path: 'a.txt' }), 'Still here.'] }));
  const settings = { 'shoal.permission': 'read-only', 'shoal.tools.bsah': false };
  const editor = await useEditor({ model, workspace: false, settings });
  await editor.openChat();
  await editor
    .toast(/read-only until its settings are fixed. There is no built-in tool bsah.*Unknown setting permission/)
    .waitFor();
  await editor.command('notifications.clearAll');
  await editor.send('Read');
  await editor.chat.getByText('Still here.').waitFor();
  expect(model.requests[1]!.results[0]).toContain('No folder is open');

  await openWalkthrough(editor, 'Watch and steer');
  await editor.screenshot('walkthrough');
  await editor.command('shoal.openSettings');
  await editor.page.locator('.settings-editor').getByText('What agents may do without asking.').waitFor();
  await editor.screenshot('settings');
});

test('every folder of a multi-root workspace can be read and written without asking', async () => {
  const second = useFolder({ 'other.txt': 'from the second folder' });
  const model = await useModel(
    byTag({ lead: [[call('read', { file_path: join(second, 'other.txt') }), write(join(second, 'new.txt'))], 'Both done.'] }),
  );
  const editor = await useEditor({ model, moreFolders: [second] });
  // A window starts before it has read a new workspace file, and now and then only takes in its folders after a reload.
  const folders = () => editor.evaluate((vscode) => vscode.workspace.workspaceFolders?.length);
  if ((await folders()) !== 2) await editor.reload();
  await expect.poll(folders).toBe(2);
  await editor.send('Use both');
  await editor.chat.getByText('Both done.').waitFor();
  expect(model.requests[0]!.text).toContain(second);
  expect(model.requests[1]!.results[0]).toContain('from the second folder');
  expect(readFileSync(join(second, 'new.txt'), 'utf8')).toBe('written');
});

test('in Chinese, the commands, the tree and the chat are translated', async () => {
  const model = await useModel(byTag({ lead: [delegate('child', { description: '梳理目录' }), '已启动。'], child: [silence()] }));
  const editor = await useEditor({ model });
  // What a language pack sets as the window loads. The packs themselves come only from the marketplace.
  await editor.page.addInitScript(() =>
    Object.defineProperty(globalThis, '_VSCODE_NLS_LANGUAGE', { get: () => 'zh-cn', set() {} }),
  );
  await editor.reload();
  await (await editor.openChat()).getByText('今天做点什么？').waitFor();
  await editor.send('开始');
  await untilRow(editor, '梳理目录', '运行中');
  await editor.screenshot('chinese');
  await editor.palette('Shoal: 全部停止');
  await untilRow(editor, '梳理目录', '已停止');
  await openWalkthrough(editor, '查看与引导');
  await editor.screenshot('chinese walkthrough');
});
