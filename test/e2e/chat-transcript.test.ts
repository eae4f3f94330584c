import { expect, test } from 'vitest';
import { useEditor } from '../support/editor';
import { useModel } from '../support/fixtures';
import { byTag, call, fail, gate, hold, silence, think } from '../support/model';
import { button, chatPage } from './chat-page';

const lines = (from: number, to: number) => Array.from({ length: to - from }, (_, k) => `Line ${from + k}.\n\n`).join('');

test('answers are safe Markdown with working code and file links, and the transcript follows, pages and retries', async () => {
  const [more, last, mended] = [gate(), gate(), gate()];
  let failures = 0;
  const model = await useModel(
    byTag({
      code: () => [
        think('A private thought.'),
        'See src/a.ts:3 and [this](missing.ts), a `Map<K, V>` or Set<T>.\n\n```ts\nconst answer = 42;\n```\n\n',
        `![logo](${model.origin}/leak.png) <img src="${model.origin}/leak.png"> <b>bold</b> [run](command:workbench.action.quit)`,
      ],
      long: [[lines(0, 40), hold(more), lines(40, 80), hold(last), lines(80, 120)]],
      gap: [['Lost on the way.', hold(mended), ' Found again.']],
      broken: () => (failures++ === 0 ? fail(422, 'The server dislikes this.') : 'Recovered.'),
      busy: [fail(503, 'Overloaded', { headers: { 'retry-after': '30' } })],
      endless: [['So far', silence()]],
      many: ({ step }) => (step < 300 ? [`Step ${step}.`, call('job_list')] : 'All steps done.'),
    }),
  );
  const editor = await useEditor({ model, files: { 'src/a.ts': 'one\ntwo\nthree\n' } });
  const chat = await chatPage(editor);

  await chat.send('[[code]]');
  const answer = chat.answer('<b>bold</b>');
  const keywordColour = () => answer.locator('.hljs-keyword').evaluate((keyword) => getComputedStyle(keyword).color);
  await expect.poll(keywordColour).toBe('rgb(86, 156, 214)');
  await editor.configure('workbench.colorTheme', 'Monokai');
  await expect.poll(keywordColour).toBe('rgb(102, 217, 239)');
  expect(await answer.innerText()).toContain('Set<T>');
  expect(await answer.locator('img, b, a[href^="command"]').count()).toBe(0);
  expect(await chat.transcript.innerText()).not.toContain('A private thought.');
  await button(chat.part('thought'), /Thought for/).click();
  await chat.part('thought', 'A private thought.').waitFor();
  await answer.getByRole('link', { name: 'this' }).click();
  await chat.alert.filter({ hasText: 'There is no file missing.ts' }).waitFor();
  await answer.getByRole('link', { name: 'src/a.ts:3' }).click();
  await expect.poll(() => editor.evaluate((vscode) => vscode.window.activeTextEditor?.selection.active.line)).toBe(2);
  await chat.button('Insert at cursor').click();
  await expect
    .poll(() => editor.evaluate((vscode) => vscode.window.activeTextEditor?.document.getText()))
    .toBe('one\ntwo\nconst answer = 42;three\n');
  await chat.button('Copy code').click();
  await expect.poll(() => editor.evaluate((vscode) => vscode.env.clipboard.readText())).toBe('const answer = 42;');

  const gap = () => chat.transcript.evaluate((log) => Math.round(log.scrollHeight - log.scrollTop - log.clientHeight));
  const top = () => chat.transcript.evaluate((log) => log.scrollTop);
  await chat.send('[[long]]');
  await chat.answer('Line 39.').waitFor();
  await expect.poll(gap).toBeLessThan(2);
  await chat.composer.press('a');
  await chat.composer.press('Backspace');
  expect(await gap()).toBeLessThan(2);
  await chat.transcript.evaluate((log) => (log.scrollTop -= 300));
  await chat.button('Go to the latest message').waitFor();
  const reading = await top();
  more.open();
  await chat.answer('Line 79.').waitFor();
  expect(await top()).toBe(reading);
  await chat.button('Go to the latest message').click();
  last.open();
  await chat.answer('Line 119.').waitFor();
  await expect.poll(gap).toBeLessThan(2);

  // The page loses a delta, and asks for the whole view when the next one comes.
  await chat.frame.locator('body').evaluate(() => {
    const lose = (event: MessageEvent) => {
      if (!JSON.stringify(event.data).includes('Lost on the way.')) return;
      event.stopImmediatePropagation();
      removeEventListener('message', lose, true);
      document.body.dataset.lost = '';
    };
    addEventListener('message', lose, true);
  });
  await chat.send('[[gap]]');
  await chat.frame.locator('body[data-lost]').waitFor();
  mended.open();
  await chat.answer('Lost on the way. Found again.').waitFor();

  await chat.send('[[broken]]');
  await button(chat.part('ending', 'The server dislikes this'), 'Retry').waitFor();
  await chat.button('Retry').click();
  await chat.answer('Recovered.').waitFor();
  expect(await chat.button('Retry').count()).toBe(0);

  await chat.send('[[endless]]');
  await chat.answer('So far').waitFor();
  await chat.button('Stop').click();
  await button(chat.part('ending', 'Stopped'), 'Continue').waitFor();
  expect(await chat.answer('So far').count()).toBe(1);

  await chat.send('[[many]]');
  await chat.answer('All steps done.').waitFor();
  expect(await chat.answer().count()).toBeLessThan(150);
  const scrollUntil = (to: number, found: typeof answer) =>
    expect
      .poll(
        async () => {
          await chat.transcript.evaluate((log, to) => (log.scrollTop = to * log.scrollHeight), to);
          return found.count();
        },
        { interval: 200, timeout: 60_000 },
      )
      .toBe(1);
  await scrollUntil(0, chat.message('[[code]]'));
  expect(await chat.answer('All steps done.').count()).toBe(0);
  await scrollUntil(1, chat.answer('All steps done.'));
  const steps = (await chat.answer(/^Step/).allInnerTexts()).map((text) => Number(/\d+/.exec(text)![0]));
  expect(steps).toEqual(steps.map((_, k) => 300 - steps.length + k));

  await chat.send('[[busy]]');
  await chat.part('working', /retrying in \d+ s/).waitFor();
});
