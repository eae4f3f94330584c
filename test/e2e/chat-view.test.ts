// The chat is only a view: the work goes on whatever happens to its page, and the page stays small whatever the work does.
import { statSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { createHarness, type Plugin } from '../../src/sdk';
import { occurrences } from '../core/support';
import { uniqueSleep } from '../shell/support';
import { useFolder, writeFiles } from '../support/fixtures';
import { byTag, call, gate, hold, pace, silence } from '../support/model';
import { button, chatPage, composeAndPressEnter, reloadPage } from './chat-page';
import { delegate, shareEditor, statusBar, untilRow } from './shared-editor';

const shared = shareEditor();

const pages = () => shared.editor.page.locator('iframe.webview[src*="extensionId=shoal.shoal"]');

test('rows say what each child is doing, and a click shows its brief and transcript after it has ended', async () => {
  const { editor, model } = shared;
  const names = ['cod', 'eel', 'ray'];
  model.script = ({ tag, step }) => {
    if (tag === 'lead') return step === 0 ? names.map((name) => delegate(name)) : 'Waiting.';
    const command = `until test -e release; do sleep 0.1; done; echo ${tag}`;
    return step === 0 ? call('bash', { command, description: `Await ${tag}` }) : `Found the ${tag}.`;
  };
  const chat = await chatPage(editor);
  await chat.send('Fish');
  await chat.answer('Waiting.').waitFor();
  await chat.part('background', '3 subagents running').waitFor();
  expect(await chat.frame.locator('main').getAttribute('data-busy')).toBe('true');
  for (const name of names) {
    const row = () => chat.row(name, 'running').innerText();
    await expect.poll(row).toMatch(new RegExp(`Await ${name}|until test -e release`));
    await expect.poll(row).toMatch(/\d+ s · [\d.]+k?[^]*deepseek-flash/);
  }

  writeFiles(editor.workspace, { release: '' });
  await chat.idle();
  await chat.open('eel');
  await chat.answer('Found the eel.').waitFor();
  expect(await chat.message().locator('.prose').allInnerTexts()).toEqual(['[[eel]] Do your part.']);
  expect(await chat.tool('', 'done').count()).toBe(1);
});

test("a child's changes say that those by its commands are not listed", async () => {
  const { editor, model } = shared;
  model.script = byTag({
    lead: [[delegate('tools'), delegate('shell')], 'Waiting.', 'Both wrote.'],
    tools: [call('write', { file_path: 'one.txt', content: '1' }), 'Written.'],
    shell: [call('write', { file_path: 'two.txt', content: '2' }), call('bash', { command: 'echo 3 > three.txt' }), 'Written.'],
  });
  const chat = await chatPage(editor);
  await chat.send('Write');
  for (const name of ['tools', 'shell']) await chat.row(name, 'done').getByText('1 file changed').waitFor();
  expect(await chat.row('shell').innerText()).toContain('Edits by commands not listed');
  expect(await chat.row('tools').innerText()).not.toContain('not listed');
});

test("a child's composer sends nothing while an input method composes, and the next Enter sends once", async () => {
  const { editor, model } = shared;
  const typed = gate();
  model.script = byTag({ lead: [delegate('pupil'), 'Waiting.'], pupil: [['Listening.', hold(typed)], 'Understood.'] });
  const chat = await chatPage(editor);
  await chat.send('Teach');
  await chat.open('pupil');
  await chat.answer('Listening.').waitFor();
  await composeAndPressEnter(editor, chat.composer, '用制表符');
  expect(await chat.composer.inputValue()).toBe('用制表符');
  await chat.composer.press('Enter');
  await chat.message('It reads this at its next step.').waitFor();
  typed.open();
  await chat.answer('Understood.').waitFor();
  await chat.idle();
  expect(model.from('pupil').map(({ text }) => occurrences(text, '用制表符'))).toEqual([0, 1]);
  expect(await chat.composer.inputValue()).toBe('');
});

test('a 20 MB output and 16 streaming children leave the page small, and it takes typing', async () => {
  const { editor, model } = shared;
  const names = Array.from({ length: 16 }, (_, k) => `stream:${k}`);
  const flood = `yes 'All work and no play makes a dull fish.' | head -c 20000000; echo The last line`;
  model.script = byTag({
    lead: [[...names.map((name) => delegate(name)), call('bash', { command: flood })], 'That was a lot.'],
    stream: [[pace({ charsPerSecond: 200, chunkChars: 20 }), 'Streamed words. '.repeat(9000)]],
    ping: ['Still here.'],
  });
  const chat = await chatPage(editor);
  const body = chat.frame.locator('body');
  await body.evaluate(({ dataset }) => {
    dataset.posted = '0';
    addEventListener('message', ({ data }) => (dataset.posted = String(Number(dataset.posted) + JSON.stringify(data).length)));
  });
  await chat.send('Flood');
  await chat.answer('That was a lot.').waitFor();
  await chat.part('background', '16 subagents running').waitFor();
  await expect.poll(() => model.inFlight).toBe(16);
  await chat.tool('', 'done').getByRole('button', { expanded: false }).click();
  await chat
    .tool()
    .locator('.output', { hasText: /The last line\s+\[exit code 0\]/ })
    .waitFor();

  const wholeOutput = /are in (.+\.log)/.exec(model.from('lead')[1]!.results.at(-1)!)![1]!;
  expect(statSync(wholeOutput).size).toBeGreaterThan(20e6);
  const page = await body.evaluate((body) => ({
    elements: body.querySelectorAll('*').length,
    characters: body.textContent.length,
    posted: Number(body.dataset.posted),
  }));
  expect(page.elements).toBeLessThan(1000);
  expect(page.characters).toBeLessThan(100_000);
  expect(page.posted).toBeGreaterThan(0);
  expect(page.posted).toBeLessThan(2e6);
  expect(await button(chat.tool(), 'Open the whole output').count()).toBe(1);

  await chat.composer.pressSequentially('[[ping]] Hello?');
  await chat.composer.press('Enter');
  await chat.answer('Still here.').waitFor();
  await button(chat.part('background'), 'Stop all').click();
  await chat.idle();
  await expect.poll(() => model.inFlight).toBe(0);
});

test('the page holds no more of 10,000 messages however far back it is scrolled', async () => {
  const { editor, model } = shared;
  // A model in this process, since over HTTP every turn would send all the turns before it.
  const instant: Plugin = ({ models }) =>
    void models.register({
      name: 'instant',
      server: 'instant',
      contextWindow: 1e9,
      stream: async (_request, sink) => (sink.text('Yes.'), { finish: 'stop' }),
    });
  const env = { ...model.env, HOME: useFolder(), SHOAL_HOME: editor.home };
  const harness = createHarness({ cwd: editor.workspace, env, plugins: { instant }, settings: { model: 'instant' } });
  onTestFinished(() => harness.dispose());
  const stored = harness.create();
  for (let k = 1; k <= 5000; k++) await stored.run(`Question ${k}`);
  await stored.close();

  const chat = await chatPage(editor);
  await editor.palette('Shoal: Show Conversations');
  await editor.pick('Question 1');
  await chat.message('Question 5000').waitFor();
  const first = async () => Number(/\d+/.exec((await chat.message().first().textContent())!)![0]);
  const elementsBackAt = async (question: number) => {
    const scroll = () => chat.transcript.evaluate((log) => (log.scrollTop = 0)).then(first);
    await expect.poll(scroll, { timeout: 120_000 }).toBeLessThan(question);
    return chat.frame.locator('body').evaluate((body) => body.querySelectorAll('*').length);
  };
  const [near, far] = [await elementsBackAt(4850), await elementsBackAt(4600)];
  expect(far).toBeLessThan(1.2 * near);
  expect(await chat.message().count()).toBeLessThan(150);
});

test('reloading, hiding and moving the view keep the children, the draft and a pending approval', async () => {
  const { editor, model } = shared;
  const [hidden, moved] = [gate(), gate()];
  model.script = byTag({
    lead: [[delegate('early'), delegate('late'), delegate('asker')], 'Waiting.', 'All three are in.'],
    early: [[hold(hidden), 'Early result']],
    late: [['Late', hold(moved), ' result']],
    asker: [call('bash', { command: 'echo approved', escalate: 'full' }), 'Asked result'],
  });
  const chat = await chatPage(editor);
  const expectIntact = async () => {
    await chat.answer('Waiting.').waitFor();
    await chat.row('late', 'running').waitFor();
    await chat.request('echo approved').waitFor();
    expect(await chat.composer.inputValue()).toBe('Not yet sent');
    expect(model.from('late').map(({ closedAt }) => closedAt)).toEqual([undefined]);
  };
  await chat.send('Carry on');
  await chat.answer('Waiting.').waitFor();
  await chat.composer.fill('Not yet sent');
  await model.waitFor('late');
  await expectIntact();

  await reloadPage(editor, chat);
  await expectIntact();

  await editor.command('workbench.action.closeSidebar');
  await expect.poll(() => pages().filter({ visible: true }).count()).toBe(0);
  hidden.open();
  await (
    await model.waitFor('early')
  ).over;
  await editor.openChat();
  await chat.row('early', 'done').waitFor();
  await expectIntact();

  onTestFinished(async () => {
    await editor.command('workbench.action.closePanel');
    await editor.command('shoal.chat.resetViewLocation');
  });
  await editor.command('vscode.moveViews', { viewIds: ['shoal.chat'], destinationId: 'workbench.panel.output' });
  await editor.command('shoal.focusChat');
  await editor.page.locator('.part.panel').getByRole('button', { name: 'Chat Section' }).waitFor();
  await editor.command('workbench.action.toggleMaximizedPanel');
  await expectIntact();

  await chat.decide('echo approved', 'Allow');
  await chat.row('asker', 'done').waitFor();
  moved.open();
  await chat.answer('All three are in.').waitFor();
  await chat.idle();
  const { text } = model.from('lead').at(-1)!;
  expect(['Early result', 'Late result', 'Asked result'].map((result) => occurrences(text, result))).toEqual([1, 1, 1]);
  expect(['lead', 'early', 'late', 'asker'].map((tag) => model.from(tag).length)).toEqual([3, 1, 1, 2]);
  await chat.composer.clear();
});

test('Stop ends requests and commands when the page is gone', async () => {
  const { editor, model } = shared;
  const sleep = uniqueSleep();
  model.script = byTag({
    lead: [[delegate('talker'), delegate('middle')], silence()],
    talker: [silence()],
    middle: [delegate('sleeper', { run_in_background: false })],
    sleeper: [call('bash', { command: sleep.command })],
  });
  await editor.send('Work unseen');
  await Promise.all([model.waitFor('talker'), model.waitFor(({ tag, step }) => tag === 'lead' && step === 1)]);
  await expect.poll(() => [sleep.count(), model.inFlight]).toEqual([1, 2]);
  await editor.command('shoal.chat.removeView');
  await expect.poll(() => pages().count()).toBe(0);
  expect([sleep.count(), model.inFlight]).toEqual([1, 2]);

  const sent = model.requests.length;
  await editor.palette('Shoal: Stop Everything');
  await expect.poll(() => [sleep.count(), model.inFlight]).toEqual([0, 0]);
  for (const name of ['talker', 'middle']) await untilRow(editor, name, 'stopped');
  await expect.poll(() => statusBar(editor).innerText()).not.toContain('running');
  expect(await pages().count()).toBe(0);

  await editor.command('shoal.focusChat');
  const chat = await chatPage(editor);
  await chat.row('talker', 'stopped').waitFor();
  await chat.idle();
  expect(model.requests).toHaveLength(sent);
});
