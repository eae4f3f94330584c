import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { useEditor } from '../support/editor';
import { useModel } from '../support/fixtures';
import { call, gate, hold } from '../support/model';
import { button, chatPage, composeAndPressEnter } from './chat-page';

const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';

test('the composer takes mentions, selections, problems, images and commands, and keeps its draft and history', async () => {
  const model = await useModel(({ messages }) => `Answer ${messages.filter(({ role }) => role === 'user').length}.`);
  const profile = { model: 'deepseek-flash', baseUrl: model.baseUrl, keyVariable: 'SHOAL_API_KEY' };
  const editor = await useEditor({
    model,
    files: {
      'src/tides.ts': 'const high = 1;\nconst low = 2;\n',
      'my notes/潮汐.md': Buffer.from('\uFEFFNeap\r\n小潮', 'utf16le'),
      'blob.bin': '\0\0\0\x01\0\0\x02',
    },
    settings: {
      'shoal.models': { seeing: { ...profile, images: true }, blind: { ...profile, images: false } },
      'shoal.model': 'blind',
    },
  });
  const chat = await chatPage(editor);
  const lastSent = () => model.requests.at(-1)!;
  const mention = async (typed: string, option: string) => {
    await chat.composer.pressSequentially(typed);
    await chat.frame.getByRole('option', { name: option, selected: true }).click();
  };

  await chat.composer.pressSequentially('Compare @tid');
  await chat.frame.getByRole('option', { name: 'tides.ts', selected: true }).waitFor();
  await chat.composer.press('Tab');
  await mention('with @潮', '潮汐.md');
  await mention('in @sr', 'src/');
  expect(await chat.composer.inputValue()).toBe('Compare @src/tides.ts with @my notes/潮汐.md in @src/ ');
  await chat.composer.press('Enter');
  await chat.answer('Answer 1.').waitFor();
  expect(lastSent().news).toContain('<file path="src/tides.ts">\nconst high = 1;');
  expect(lastSent().news).toContain('<file path="my notes/潮汐.md">\nNeap\n小潮\n</file>');
  expect(lastSent().news).toContain('<folder path="src">\ntides.ts');

  await mention('Read @blob', 'blob.bin');
  await chat.composer.press('Enter');
  await chat.alert.filter({ hasText: 'blob.bin is missing or is not text' }).waitFor();
  await expect.poll(() => chat.composer.inputValue()).toBe('Read @blob.bin ');
  await chat.button('Remove blob.bin').click();

  await editor.evaluate(async (vscode) => {
    const uri = vscode.Uri.joinPath(vscode.workspace.workspaceFolders![0]!.uri, 'src/tides.ts');
    await vscode.window.showTextDocument(uri, { selection: new vscode.Range(1, 0, 2, 0) });
    await vscode.commands.executeCommand('shoal.addToChat');
    const range = new vscode.Range(0, 6, 0, 10);
    vscode.languages.createDiagnosticCollection().set(uri, [new vscode.Diagnostic(range, 'Too high')]);
    const fixes = await vscode.commands.executeCommand<import('vscode').CodeAction[]>(
      'vscode.executeCodeActionProvider',
      uri,
      range,
    );
    const { command, arguments: args } = fixes.find(({ title }) => title === 'Add to Shoal')!.command!;
    await vscode.commands.executeCommand(command, ...args!);
  });
  await chat.part('chip', 'src/tides.ts:1 Too high').waitFor();
  await chat.composer.fill('Why?');
  await editor.reload();
  await editor.openChat();
  await chat.answer('Answer 1.').waitFor();
  expect(await chat.composer.inputValue()).toBe('Why?');
  await chat.composer.press('Enter');
  await chat.answer('Answer 2.').waitFor();
  expect(lastSent().news).toContain('<selection path="src/tides.ts:2">\nconst low = 2;\n');
  expect(lastSent().news).toContain('<problem path="src/tides.ts:1">\nToo high\n\nconst high = 1;');

  const afterKey = async (key: string) => {
    await chat.composer.press(key);
    return chat.composer.inputValue();
  };
  expect(await afterKey('ArrowUp')).toBe('Why?');
  expect(await afterKey('ArrowUp')).toBe('Read @blob.bin ');
  expect(await afterKey('ArrowDown')).toBe('Why?');
  expect(await afterKey('ArrowDown')).toBe('');
  await chat.composer.fill('Not yet sent');
  expect(await afterKey('ArrowUp')).toBe('Not yet sent');

  const paste = () =>
    chat.composer.evaluate((field, base64) => {
      const clipboardData = new DataTransfer();
      clipboardData.items.add(
        new File([Uint8Array.from(atob(base64), (char) => char.charCodeAt(0))], 'a.png', { type: 'image/png' }),
      );
      field.dispatchEvent(new ClipboardEvent('paste', { clipboardData, bubbles: true, cancelable: true }));
    }, PIXEL);
  await paste();
  await chat.alert.filter({ hasText: 'does not take images' }).waitFor();
  await chat.send('/new');
  await chat.part('intro').waitFor();
  await editor.configure('shoal.model', 'seeing');
  await chat.button('Model: seeing').waitFor();
  await paste();
  await chat.part('chip', 'Image 1').waitFor();
  await chat.composer.fill('What is this?');
  await editor.reload();
  await editor.openChat();
  await chat.part('chip', 'Image 1').waitFor();
  await chat.composer.press('Enter');
  await chat.answer('Answer 1.').waitFor();
  expect(lastSent().raw.toString()).toContain(`data:image/png;base64,${PIXEL}`);
  await expect
    .poll(() =>
      chat
        .message()
        .getByRole('img')
        .evaluate((image: HTMLImageElement) => image.naturalWidth),
    )
    .toBe(1);
  expect(await chat.frame.getByRole('meter').getAttribute('aria-label')).toMatch(/^Context: [\d.]+k? of /);
  const drafts = () =>
    readdirSync(join(editor.home, '../data/User'), { recursive: true }).filter((path) => /drafts.lead/.test(String(path)));
  await expect.poll(drafts).toEqual([]);
});

test('a message steers a working agent, and no field sends while an input method composes', async () => {
  const working = gate();
  const model = await useModel(({ step, news }) => {
    if (step === 0) return ['Looking.', hold(working), call('ask_user', { question: 'Which sea?', options: ['North', 'Red'] })];
    if (step === 1) return call('bash', { command: 'echo hi', description: 'Greet', escalate: 'full' });
    return `Heard: ${news}`;
  });
  const editor = await useEditor({ model });
  const chat = await chatPage(editor);
  const composeThenSend = async (field: typeof chat.composer, text: string) => {
    const before = await field.inputValue();
    await composeAndPressEnter(editor, field, text);
    expect(await field.inputValue()).toBe(before + text);
    await field.press('Enter');
  };

  await composeThenSend(chat.composer, '你好');
  await chat.answer('Looking.').waitFor();
  await chat.send('Only the tides');
  await chat.message('It reads this at its next step.').waitFor();
  working.open();
  await composeThenSend(chat.request('Which sea?').getByRole('textbox'), '东海');
  await chat.decide('echo hi', 'Give a reason');
  await composeThenSend(chat.request('echo hi').getByRole('textbox'), '不行');
  await chat.answer('不行').waitFor();
  for (const text of ['你好', 'Only the tides', '东海', '不行'])
    expect(model.requests.at(-1)!.text.split(text), text).toHaveLength(2);

  model.script = ({ text }) => (text.includes('Only the tides') ? 'It remembers.' : 'Afresh.');
  await button(chat.message('你好'), 'Edit and resend').click();
  await chat.frame.getByRole('textbox', { name: 'Edit message' }).press('End');
  await composeThenSend(chat.frame.getByRole('textbox', { name: 'Edit message' }), '吗');
  await chat.answer('Afresh.').waitFor();
  expect(await chat.message().allInnerTexts()).toEqual(['你好吗']);
  expect(await chat.answer().count()).toBe(1);
});
