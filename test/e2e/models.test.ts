import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { useEditor, type Editor } from '../support/editor';
import { useModel, writeFiles } from '../support/fixtures';
import { call, type Script } from '../support/model';
import { chatPage } from './chat-page';

const asks = (editor: Editor, text: string) => editor.page.locator('.quick-input-widget').filter({ hasText: text }).waitFor();

async function answer(editor: Editor, question: string, text: string) {
  await asks(editor, question);
  await editor.answer(text);
}

test('a first run takes a key in two steps, and Add Model sets up a server that the composer then uses', async () => {
  const script: Script = ({ text, step, results }) =>
    !text.includes('lookup tool') ? 'Hello from mine.' : step === 0 ? call('lookup', { colour: 'teal' }) : `It is ${results[0]}.`;
  const server = await useModel(script, { models: ['deepseek-small', 'other'] });
  const editor = await useEditor();
  const chat = await chatPage(editor);

  // Nothing is sent before the switch of server, since this key is for the real DeepSeek.
  await chat.part('welcome').getByRole('button', { name: /key/i }).click();
  await asks(editor, 'API key for DeepSeek');
  await editor.screenshot('models first key');
  await editor.answer('sk-for-deepseek-only');
  await chat.part('welcome').waitFor({ state: 'detached' });

  await editor.palette('Shoal: Add Model');
  await editor.quickPickRows.filter({ hasText: 'Ollama' }).waitFor();
  await editor.screenshot('models servers');
  await editor.quickInput.fill('Another');
  await editor.pick('Another server');
  await answer(editor, 'base URL', `${server.baseUrl}/`);
  await answer(editor, 'API key for', 'sk-wrong');
  await editor.dialog.filter({ hasText: 'refused the key' }).waitFor();
  await editor.screenshot('models refused');
  await editor.dialog.getByRole('button', { name: 'Enter Another Key' }).click();
  await answer(editor, 'API key for', ` ${server.apiKey} `);
  await editor.pick('deepseek-small');
  await answer(editor, 'context window', '64000');
  await chat.button(/deepseek-small/).waitFor();
  await editor.untilNotified('deepseek-small is added and chosen');
  expect(server.requests).toHaveLength(2);

  await editor.palette('Shoal: Choose Reasoning Effort');
  await editor.pick('max');
  await chat.button(/max/).waitFor();
  await chat.send('Hi');
  await chat.answer('Hello from mine.').waitFor();
  expect(server.requests.at(-1)!.body).toMatchObject({ model: 'deepseek-small', reasoning_effort: 'max' });
  expect(await editor.evaluate((vscode) => vscode.workspace.getConfiguration('shoal').get('models'))).toEqual({
    'deepseek-small': { baseUrl: `${server.baseUrl}/`, model: 'deepseek-small', contextWindow: 64_000 },
  });
  await chat.button(/deepseek-small/).click();
  await editor.quickPickRows.filter({ hasText: 'deepseek-v4-pro' }).waitFor();
  await editor.screenshot('models choose');
});

test('a wrong key pauses until it is fixed, and a fan-out runs on a model from another extension', async () => {
  const model = await useModel(() => 'The key works.');
  // The scripted model plays VS Code's proxy too. The address is its own, spelt so that it does not look like loopback.
  const address = model.baseUrl.replace('127.0.0.1', '[::ffff:7f00:1]');
  const editor = await useEditor({
    model,
    env: { SHOAL_API_KEY: 'sk-wrong', SHOAL_BASE_URL: address },
    settings: { 'http.proxy': model.origin },
    files: { 'a.txt': 'fish-one', 'b.txt': 'fish-two', '.shoal/agents/.keep': '' },
    extensions: [join(import.meta.dirname, 'lm-provider')],
  });
  const chat = await chatPage(editor);
  await chat.send('Hi');
  await chat.request('refused the key').waitFor();
  // Shoal reads a changed agent file after a second, which must not send the wrong key again.
  writeFiles(editor.workspace, { '.shoal/agents/broken.md': '---\nname: [\n' });
  await editor.page.waitForTimeout(2000);
  await editor.screenshot('models key pause');
  await chat.decide('refused the key', /key/i);
  await answer(editor, 'API key for', model.apiKey);
  await chat.answer('The key works.').waitFor();
  expect(model.refusals).toHaveLength(1);
  await expect
    .poll(() => editor.evaluate((vscode) => vscode.languages.getDiagnostics().map(([{ path }]) => path)))
    .toContainEqual(expect.stringMatching(/broken\.md$/));
  expect(model.requests[0]!.path).toMatch(/^http:\/\/.*ffff/);
  expect(await chat.frame.locator('html').innerHTML()).not.toContain(model.apiKey);

  await editor.command('shoal.newConversation');
  await chat.part('intro').waitFor();
  await chat.button(/deepseek-flash/).click();
  await editor.pick('scripted/perch');
  await chat.button(/perch/).waitFor();
  await chat.send('Survey the files');
  await chat.answer('Merged fish-one and fish-two').waitFor();
  await expect.poll(() => chat.row(undefined, 'done').count()).toBe(2);
  expect(model.requests).toHaveLength(1);
  await editor.screenshot('models editor model');
});

test('failures of a model from another extension are told apart, and its work resumes after a reload', async () => {
  const editor = await useEditor({
    settings: { 'shoal.model': 'scripted/perch' },
    extensions: [join(import.meta.dirname, 'lm-provider')],
  });
  let chat = await chatPage(editor);
  await chat.send(`Fail: rate ${'padding '.repeat(1000)}`);
  await chat.answer('Past rate.').waitFor();
  await chat.send('Fail: long');
  await chat.answer('Past long, summarised.').waitFor();
  await chat.part('compacted').waitFor();
  await chat.send('Fail: quota');
  await chat.decide('monthly allowance', /Try again/i);
  await chat.answer('Past quota').waitFor();
  await chat.send('Fail: bad');
  await chat.part('ending', 'model is not supported').waitFor();
  await chat.send('Fail: consent');
  await chat.part('ending', 'Manage Language Model Access').waitFor();
  await editor.screenshot('models editor failures');

  await chat.send('Hang');
  await chat.part('working').waitFor();
  writeFileSync(join(editor.workspace, 'late'), '');
  await editor.reload();
  chat = await chatPage(editor);
  await editor.command('scripted.offer');
  await chat.button('Resume').click();
  await chat.answer('Back again.').waitFor();
});
