import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { commitAll } from '../support/git';
import { edit, numbered, read, write } from '../files/support';
import { useEditor, type Editor } from '../support/editor';
import { useFolder, useModel } from '../support/fixtures';
import { byTag, call, gate, type ModelRequest, type Reply } from '../support/model';
import { button, chatPage } from './chat-page';

const WAIT = { timeout: 60_000 };

const start = (description: string, tag: string, more = {}) =>
  call('subagent', { description, prompt: `[[${tag}]] Go`, run_in_background: false, ...more });

const textOf = (editor: Editor, name: string) => readFileSync(join(editor.workspace, name), 'utf8');

/** Opens a file with the cursor at the end of its last line of text. */
async function open(editor: Editor, name: string) {
  await editor.evaluate(
    async (vscode, path) => {
      const document = await vscode.workspace.openTextDocument(path);
      const { end } = document.lineAt(document.lineCount - 2).range;
      await vscode.window.showTextDocument(document, { preview: false, selection: new vscode.Range(end, end) });
    },
    join(editor.workspace, name),
  );
  await editor.page.locator(`.monaco-editor.focused[data-uri$="${name}"]`).waitFor();
}

const shownText = (editor: Editor) => editor.evaluate((vscode) => vscode.window.activeTextEditor?.document.getText());

/** Both sides of the diff editor in front. */
const sides = (editor: Editor) =>
  editor.evaluate(async (vscode) => {
    const input = vscode.window.tabGroups.activeTabGroup.activeTab?.input;
    if (!(input instanceof vscode.TabInputTextDiff)) return [];
    return Promise.all(
      [input.original, input.modified].map(async (uri) => (await vscode.workspace.openTextDocument(uri)).getText()),
    );
  });

test('edits meet the editor: unsaved typing, errors, diffs, and undoing one child of three', async () => {
  const typed = gate();
  // On a slow machine the typing can outrun an edit, which then tells the model to try again.
  const persistently =
    (...calls: Reply[]) =>
    async ({ allResults }: ModelRequest) => {
      await typed;
      return calls[allResults.filter((result) => !result.includes('where the user is typing')).length] ?? 'Done.';
    };
  const model = await useModel(
    byTag({
      lead: [[start('Top', 'top'), start('Middle', 'middle'), start('Bottom', 'bottom')], 'All three are done.'],
      top: persistently(edit('notes.txt', 'line 1\n', 'TOP\n')),
      middle: persistently(edit('notes.txt', 'line 4\n', 'MIDDLE\n'), write('made.txt', 'made\n')),
      bottom: persistently(edit('notes.txt', 'line 7\n', 'BOTTOM\n')),
      errors: [
        edit('data.json', '"b": 2', '"b": 2 3'),
        (request) => (/new errors/.test(request.text) ? 'Seen.' : read('data.json')),
      ],
    }),
  );
  const files = { 'notes.txt': numbered(9), 'data.json': '{\n  "a": oops,\n  "b": 2\n}\n' };
  const editor = await useEditor({ model, files, settings: { 'files.autoSave': 'off', 'editor.quickSuggestions': false } });
  const chat = await chatPage(editor);
  await chat.send('Edit the notes with three subagents');
  await chat.row('Bottom').waitFor();

  await open(editor, 'notes.txt');
  await editor.page.keyboard.type(' before');
  await expect.poll(() => shownText(editor), WAIT).toContain('before');
  typed.open();
  await editor.page.keyboard.type(' during the edits', { delay: 150 });
  await chat.answer('All three are done.').waitFor();
  await editor.page.keyboard.type(' after');
  const all = numbered(9)
    .replace('line 1', 'TOP')
    .replace('line 4', 'MIDDLE')
    .replace('line 7', 'BOTTOM')
    .replace('line 9', 'line 9 before during the edits after');
  await expect.poll(() => shownText(editor), WAIT).toBe(all);
  expect(textOf(editor, 'notes.txt')).toMatch(/TOP[^]*MIDDLE[^]*BOTTOM[^]*before/);

  await chat.row('Middle').hover();
  await button(chat.row('Middle'), 'Undo changes').click();
  await editor.toast('Undid the changes').waitFor();
  await expect.poll(() => textOf(editor, 'notes.txt'), WAIT).toBe(all.replace('MIDDLE', 'line 4'));
  expect(existsSync(join(editor.workspace, 'made.txt'))).toBe(false);
  await editor.screenshot('review undone');
  await editor.palette('Shoal: Redo Changes');
  await editor.pick('Middle');
  await expect.poll(() => textOf(editor, 'notes.txt'), WAIT).toBe(all);

  await editor.treeAction(/Middle/, 'Show Changes');
  await expect
    .poll(() => editor.page.locator('.multiDiffEntry .header .title.modified').allInnerTexts(), WAIT)
    .toEqual([expect.stringContaining('notes.txt'), expect.stringContaining('made.txt')]);
  await editor.page.locator('.multiDiffEntry').getByText('MIDDLE').first().waitFor();
  await editor.screenshot('review multi-file diff');

  writeFileSync(join(editor.workspace, 'notes.txt'), all.replace('TOP', 'mine'));
  await editor.command('shoal.undo', { agent: 'a1' });
  await button(editor.toast('the same lines have changed'), 'Show Conflict').click();
  await expect.poll(() => sides(editor), WAIT).toEqual([expect.stringMatching(/^line 1\n/), expect.stringMatching(/^mine\n/)]);

  await open(editor, 'data.json');
  await expect
    .poll(() => editor.evaluate((vscode) => vscode.languages.getDiagnostics().flatMap(([, each]) => each).length), WAIT)
    .toBe(1);
  await chat.send('[[errors]] Break it');
  await chat.answer('Seen.').waitFor();
  const report = /The editor reports new errors in data.json:\n(line .*\n?)+/.exec(model.from('errors').at(-1)!.text)![0];
  expect(report).toContain('line 3:');
  expect(report).not.toContain('line 2:');

  await chat.part('diff', 'data.json').getByRole('button').click();
  await expect.poll(() => sides(editor), WAIT).toEqual([files['data.json'], files['data.json'].replace('2', '2 3')]);
  await editor.screenshot('review one edit');
});

test('kept work is merged or discarded from the tree', async () => {
  const workspace = useFolder({ 'a.txt': 'a\n' });
  commitAll(workspace);
  const [first, second] = [gate(), gate()];
  const conflict = (edited: typeof first) => async () => {
    edited.open();
    await Promise.all([first, second]);
    writeFileSync(join(workspace, 'a.txt'), 'mine\n');
    return 'Done.';
  };
  const model = await useModel(
    byTag({
      lead: [
        [start('Keeper', 'keep', { isolation: 'worktree' }), start('Goner', 'drop', { isolation: 'worktree' })],
        'Both conflict.',
      ],
      keep: [edit('a.txt', 'a', 'kept'), conflict(first)],
      drop: [edit('a.txt', 'a', 'dropped'), conflict(second)],
    }),
  );
  const editor = await useEditor({ model, workspace });
  const chat = await chatPage(editor);
  await chat.send('Try two ways');
  await chat.answer('Both conflict.').waitFor();

  await chat.idle();
  await expect.poll(() => editor.treeItem(/merge conflict/).count(), WAIT).toBe(2);
  await editor.treeAction(/Keeper/, 'Merge Worktree');
  await button(editor.toast('Nothing was merged'), 'Show Conflict').click();
  await expect.poll(() => sides(editor), WAIT).toEqual(['kept\n', 'mine\n']);
  await editor.page.locator('.monaco-diff-editor').getByText('kept').first().waitFor();
  await editor.screenshot('review conflict');
  writeFileSync(join(workspace, 'a.txt'), 'a\n');
  await editor.treeAction(/Keeper/, 'Merge Worktree');
  await editor.toast('Merged the work of Keeper').waitFor();

  await expect.poll(() => editor.treeItem(/merge conflict/).count(), WAIT).toBe(1);
  await editor.treeAction(/Goner/, 'Discard Worktree');
  await button(editor.dialog, 'Discard').click();
  await expect.poll(() => existsSync(join(workspace, '.git/worktrees')), WAIT).toBe(false);
  await chat.part('worktree').waitFor({ state: 'detached' });
  expect(textOf(editor, 'a.txt')).toBe('kept\n');
});
