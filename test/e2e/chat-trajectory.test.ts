import { expect, test } from 'vitest';
import { useEditor } from '../support/editor';
import { useModel } from '../support/fixtures';
import { byTag, call, gate, hold, think } from '../support/model';
import { accessibilityFaults, button, chatPage } from './chat-page';

test('the trajectory is live, shows what a step was sent, and works for a past conversation', async () => {
  const slow = gate();
  const model = await useModel(
    byTag({
      lead: ({ step, text }) =>
        step === 0
          ? ['Read', 'Ask'].map((name) => call('subagent', { description: `${name} it`, prompt: `[[${name}]] Go.` }))
          : text.includes('It says ebb.')
            ? 'Merged.'
            : 'Waiting.',
      Read: [call('read', { file_path: 'a.txt' }), [think('Plain enough.'), hold(slow), 'It says ebb.']],
      Ask: [call('ask_user', { question: 'Which sea?', options: ['North'] }), 'The North Sea.'],
    }),
    { pace: { firstTokenMs: 200 } },
  );
  const editor = await useEditor({ model, files: { 'a.txt': 'ebb' } });
  const chat = await chatPage(editor);
  await editor.palette('Shoal: Show Trajectory');
  const page = editor.webview('tab');
  await page.getByText('Nothing has run').waitFor();
  await chat.send('Study the tide');
  const lane = (name: string) => page.getByRole('group', { name });
  await button(lane('Ask it'), /^Waiting for you: Which sea/).waitFor();
  await chat.decide('Which sea?', 'North');
  await button(lane('Read it'), /^Model/)
    .nth(1)
    .click();
  await page.getByTestId('inspector').getByText('running').waitFor();
  slow.open();
  await page.getByTestId('answered').getByText('It says ebb.').waitFor();
  await chat.answer('Merged.').waitFor();

  await editor.reload();
  await editor.palette('Shoal: Show Trajectory');
  await lane('Lead').waitFor();
  expect(await button(lane('Lead'), /^Spawn/).count()).toBe(2);
  expect(await button(lane('Lead'), /^Notice/).count()).toBe(2);
  await button(lane('Read it'), /^Tool: read a.txt/).press('ArrowRight');
  await editor.page.keyboard.press('Enter');
  const sent = page.getByTestId('sent');
  await button(sent, /System prompt/).click();
  const request = model.from('Read')[1]!;
  await expect.poll(() => sent.locator('pre').allTextContents()).toEqual([request.system, request.last.text]);
  const { input, cached, output } = request.usage!;
  const counts = [input, cached, output].map((count) => count.toLocaleString('en'));
  await page.getByText(`${counts[0]} tokens in (${counts[1]} cached), ${counts[2]} out`).waitFor();
  await button(sent, /System prompt/).click();
  await editor.screenshot('trajectory');
  expect(await accessibilityFaults(page, 'editor')).toEqual([]);

  const selected = page.locator('[aria-pressed="true"]');
  const { width } = (await selected.boundingBox())!;
  for (let k = 0; k < 3; k++) await button(page, 'Zoom in').click();
  await expect.poll(async () => (await selected.boundingBox())!.width).toBeGreaterThan(4 * width);
  const middle = await selected.evaluate((step) => step.getBoundingClientRect().x + step.clientWidth / 2);
  expect(middle).toBeLessThan(await page.locator('body').evaluate((body) => body.clientWidth));

  await button(lane('Ask it'), 'Ask it').click();
  await chat.shows('Ask it');

  await chat.backToLead();
  model.script = ({ step }) => (step < 16 ? Array(100).fill(call('job_list')) : 'All listed.');
  await chat.send('[[many]] List');
  await chat.answer('All listed.').waitFor();
  await lane('Ask it').waitFor({ state: 'detached' });
  await button(page, 'Earlier').click();
  await lane('Ask it').waitFor();
  await button(page, 'Later').click();
  await lane('Ask it').waitFor({ state: 'detached' });
});
