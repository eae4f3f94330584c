import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { byTag, call, fail, gate, hold, pace, silence } from '../support/model';
import { delegate, newConversation, shareEditor, statusBar, untilRow } from './shared-editor';

const shared = shareEditor({ files: { 'notes.txt': 'first line\nsecond line\nthird line\n' } });

test('the user types to a child, interrupts it from the palette, and lets it go on from the tree', async () => {
  const { editor, model } = shared;
  const stepped = gate();
  model.script = byTag({
    lead: [[delegate('alpha'), delegate('beta')], 'Noted.'],
    alpha: ({ news, step }) => {
      if (step === 0) return [hold(stepped), call('read', { file_path: 'notes.txt' })];
      return news.includes('Go on') ? 'Alpha is through.' : ['Half of it', silence()];
    },
    beta: [silence()],
  });
  await editor.send('Work in pairs');
  await editor.treeItem(/^alpha, running/).click();
  await editor.chat.getByText('[[alpha]] Do your part.').waitFor();
  await editor.send('Use tabs');
  await editor.chat.getByText('It reads this at its next step.').waitFor();
  stepped.open();
  const corrected = await model.waitFor(({ tag, step }) => tag === 'alpha' && step === 1);
  expect(corrected.text.split('Use tabs')).toHaveLength(2);

  await editor.palette('Shoal: Interrupt Agent');
  await editor.pick('alpha');
  await untilRow(editor, 'alpha', 'stopped');
  await untilRow(editor, 'beta', 'running');
  await editor.treeAction(/^alpha, stopped/, 'Resume');
  await untilRow(editor, 'alpha', 'done');

  await editor.treeItem(/^Work in pairs/).click();
  await editor.chat.getByText('Noted.').first().waitFor();
  await editor.send('Any news?');
  expect((await model.waitFor(({ news }) => news.includes('Any news?'))).text).toMatch(/The user wrote to subagent .*Use tabs/);
  expect(model.from('beta')[0]!.closedAt).toBeUndefined();
});

test('an interrupt leaves descendants running, and stopping reaches them', async () => {
  const { editor, model } = shared;
  model.script = byTag({
    lead: [[delegate('middle'), delegate('other')], silence()],
    middle: [delegate('leaf'), 'Waiting.'],
    leaf: [silence()],
    other: [silence()],
  });
  await editor.send('Nest');
  await untilRow(editor, 'leaf', 'running');
  expect(await editor.treeItem(/^leaf/).getAttribute('aria-level')).toBe('3');
  await editor.treeAction(/^Nest/, 'Interrupt Agent');
  await editor.toast('Still running: middle, leaf, other').waitFor();
  await editor.screenshot('nested tree');

  await editor.treeAction(/^middle/, 'Stop Agent and Its Subagents');
  await (
    await model.waitFor('leaf')
  ).over;
  await untilRow(editor, 'leaf', 'stopped');
  await untilRow(editor, 'other', 'running');

  await editor.palette('Shoal: Stop Everything');
  await model.from('other')[0]!.over;
  await untilRow(editor, 'other', 'stopped');
  await expect.poll(() => statusBar(editor).innerText()).not.toContain('running');
});

test('a slow click on a button lands while the rows tick', async () => {
  const { editor, model } = shared;
  const names = ['w1', 'w2', 'w3', 'w4', 'w5'];
  model.script = ({ tag, step }) => {
    if (tag === 'lead') return step === 0 ? names.map((name) => delegate(name)) : 'Waiting.';
    return [pace({ firstTokenMs: 300 }), call('read', { file_path: 'notes.txt', limit: step + 1 })];
  };
  await editor.send('Keep busy');
  await model.waitFor(({ tag, step }) => tag === 'w5' && step === 3);
  await editor.treeItem(/^\d+ s · .*5 running/).waitFor();
  for (const name of names.slice(1)) {
    const row = editor.treeItem(new RegExp(`^${name}, running`));
    await row.hover();
    await row.getByRole('button', { name: 'Interrupt Agent' }).click({ delay: 1500 });
    await untilRow(editor, name, 'stopped');
  }
});

test('ended children of earlier messages fold away', async () => {
  const { editor, model } = shared;
  model.script = byTag({
    lead: [Array.from({ length: 6 }, (_, k) => delegate(`old:${k}`, { run_in_background: false })), 'Six are done.'],
    old: ['Done.'],
    'old:0': [fail(422)],
    more: [delegate('new'), 'Waiting.'],
    new: [silence()],
  });
  await editor.send('First');
  await untilRow(editor, 'old:5', 'done');
  await editor.chat.getByText('Six are done.').waitFor();
  await editor.send('[[more]]');
  await untilRow(editor, 'new', 'running');
  expect(await editor.treeItem(/^old/).count()).toBe(0);
  await editor.treeItem(/^Earlier, failed, 5 of 6 done/).click();
  await untilRow(editor, 'old:5', 'done');
});

test('a foreground child moves to the background', async () => {
  const { editor, model } = shared;
  const finished = gate();
  model.script = byTag({
    lead: [delegate('slow', { run_in_background: false }), 'Free again.', ({ news }) => `Heard: ${/Slow result/.exec(news)}`],
    slow: [[hold(finished), 'Slow result']],
  });
  await editor.send('Wait for it');
  await editor.treeAction(/^slow, running/, 'Move to Background');
  await editor.chat.getByText('Free again.').waitFor();
  finished.open();
  await editor.chat.getByText('Heard: Slow result').waitFor();
});

test('a read-only fork from the palette knows nothing later than its point, and its result goes to the parent', async () => {
  const { editor, model } = shared;
  model.script = byTag({
    lead: ({ news }) => `Reply to ${/one|two|Fork finding/.exec(news.replace(/<context>[^]*<\/context>/, ''))}`,
    fork: [call('write', { file_path: 'forbidden.txt', content: 'x' }), 'Fork finding'],
  });
  for (const word of ['one', 'two']) {
    await editor.send(`Message ${word}`);
    await editor.chat.getByText(`Reply to ${word}`).waitFor();
  }
  await editor.evaluate(async (vscode) => {
    const uri = vscode.Uri.joinPath(vscode.workspace.workspaceFolders![0]!.uri, 'notes.txt');
    await vscode.window.showTextDocument(uri, { selection: new vscode.Range(1, 0, 1, 11) });
  });
  await editor.palette('Shoal: Fork subagent from here');
  await expect
    .poll(() => editor.quickPickRows.locator('.label-name').allInnerTexts())
    .toEqual(['Reply to two', 'Message two', 'Reply to one', 'Message one']);
  await editor.pick('Reply to one');
  await editor.quickPickRows.getByText('with notes.txt:2').first().waitFor();
  await editor.quickInput.fill('[[fork]] Look again');
  await editor.screenshot('fork task');
  await editor.pick('Read-only');

  await editor.chat.getByText('Fork finding').waitFor();
  const [first, second] = model.from('fork');
  expect(first!.text).toMatch(/Reply to one[^]*second line/);
  expect(first!.text).not.toContain('Message two');
  expect(second!.results[0]).toMatch(/^Error:.*read-only/);
  expect(existsSync(join(editor.workspace, 'forbidden.txt'))).toBe(false);
  expect(model.from('lead')).toHaveLength(2);

  model.script = ({ news }) => (news.includes('Fork finding') ? 'The lead has it.' : 'Lost.');
  await editor.treeAction(/Look again, done/, 'Send to Parent');
  await editor.chat.getByText('The lead has it.').waitFor();
  await editor.command('workbench.action.closeAllEditors');
});

test('a message and a tree row each fork, and Enter sends nothing during composition', async () => {
  const { editor, model } = shared;
  model.script = ({ tag }) => `Answer for ${tag}`;
  await editor.send('Question');
  await editor.chat.getByText('Answer for lead').waitFor();
  const message = editor.chat.getByTestId('message');
  await message.hover();
  await message.getByRole('button', { name: 'Fork subagent from here' }).click();
  await editor.quickInput.fill('[[early]]');
  const input = await editor.page.context().newCDPSession(editor.page);
  await input.send('Input.imeSetComposition', { text: 'ni', selectionStart: 2, selectionEnd: 2 });
  await input.send('Input.dispatchKeyEvent', { type: 'rawKeyDown', key: 'Enter', code: 'Enter', windowsVirtualKeyCode: 229 });
  await input.send('Input.insertText', { text: '你' });
  await editor.quickInput.press('Enter');
  const early = await model.waitFor('early');
  expect(early.text).toMatch(/Question[^]*\[\[early\]\]你/);
  expect(early.text).not.toContain('Answer for lead');

  await untilRow(editor, '\\[\\[early\\]\\]你', 'done');
  await editor.treeAction(/^Question/, 'Fork subagent from here');
  await editor.pick('Answer for lead');
  await editor.quickPickRows.getByText('With the same rights').waitFor();
  await editor.answer('[[late]]');
  expect((await model.waitFor('late')).text).toContain('Answer for lead');
});

test('Configure Tools changes what the model is offered, and Choose Permissions what it may do', async () => {
  const { editor, model } = shared;
  model.script = byTag({ lead: [call('write', { file_path: 'kept-out.txt', content: 'x' }), 'Done.'] });
  await editor.palette('Shoal: Configure Tools');
  for (const name of ['send_message', 'web_fetch']) {
    await editor.quickInput.fill(name);
    await editor.quickPickRows.filter({ hasText: name }).first().getByRole('checkbox').click();
  }
  await editor.page.locator('.quick-input-widget').getByRole('button', { name: 'OK' }).click();
  const switches = () => editor.evaluate((vscode) => vscode.workspace.getConfiguration('shoal').inspect('tools')?.globalValue);
  await expect.poll(switches).toEqual({ send_message: true, web_fetch: false });
  await editor.palette('Shoal: Choose Permissions');
  await editor.pick('read-only');
  await editor.send('Go');
  const { tools, results } = await model.waitFor(({ step }) => step === 1);
  expect(tools).toContain('send_message');
  expect(tools).not.toContain('web_fetch');
  expect(results[0]).toMatch(/^Error:.*read-only/);
});

test('requests from a hidden sidebar and another conversation show as a badge and as notifications', async () => {
  const { editor, model } = shared;
  const asking = gate();
  model.script = byTag({
    lead: [[delegate('curious'), delegate('bold')], 'Waiting.'],
    curious: [[hold(asking), call('ask_user', { question: '[Red](command:shoal.stopAll) or blue?' })], 'Thanks.'],
    bold: [[hold(asking), call('bash', { command: 'echo free', escalate: 'full' })], ({ results }) => `Got ${results[0]}`],
  });
  await editor.send('Ask me');
  await untilRow(editor, 'bold', 'running');
  await newConversation(editor);
  await editor.treeItem(/^Ask me, running, another conversation/).waitFor();
  await editor.command('workbench.view.explorer');
  asking.open();

  await editor.page
    .locator('.activitybar')
    .getByRole('tab', { name: /^Shoal/ })
    .getByText('2')
    .waitFor();
  await statusBar(editor).getByText('2 waiting').waitFor();
  await editor.toast('curious asks').waitFor();
  expect(await editor.toast('curious asks').locator('.notification-list-item-message a').count()).toBe(0);
  await editor.screenshot('requests');
  await editor
    .toast(/bold wants to .*echo free/)
    .getByRole('button', { name: 'Deny' })
    .click();
  expect((await model.waitFor(({ tag, step }) => tag === 'bold' && step === 1)).results[0]).toContain('The user refused');
  await editor.toast('curious asks').getByRole('button', { name: 'Show' }).click();
  await editor.chat.getByTestId('request').getByText('or blue?').waitFor();
  await untilRow(editor, 'curious', 'waiting for you');
});

test('the tree shows changed files, and the whole tree is exported', async () => {
  const { editor, model } = shared;
  model.script = byTag({
    lead: [delegate('writer', { run_in_background: false }), 'All written.'],
    writer: [call('write', { file_path: 'poem.txt', content: 'one\ntwo\n' }), 'A poem.'],
  });
  await editor.send('Write');
  await editor.treeItem(/^writer, done, .*1 file \+2 −0.*deepseek-flash/).waitFor();
  await editor.palette('Shoal: Export Conversation as Markdown');
  await expect.poll(() => editor.quickInput.inputValue()).toMatch(/Write\.md$/);
  await editor.quickInput.press('Enter');
  await editor.page.getByRole('tab', { name: 'Write.md' }).waitFor();
  expect(readFileSync(join(editor.workspace, 'Write.md'), 'utf8')).toMatch(/^# Write[^]*All written[^]*writer \(\w+\)[^]*A poem/);
});

test('the palette renames and compacts the conversation', async () => {
  const { editor, model } = shared;
  model.script = ({ news }) => (/Tell a (long|short) story/.test(news) ? `${'On and on. '.repeat(500)}The end.` : 'In short.');
  for (const [k, length] of ['long', 'short'].entries()) {
    await editor.send(`Tell a ${length} story`);
    await editor.chat.getByText('The end.').nth(k).waitFor();
  }
  await editor.palette('Shoal: Rename Conversation');
  await expect.poll(() => editor.quickInput.inputValue()).toBe('Tell a long story');
  await editor.answer('Stories');
  await untilRow(editor, 'Stories', 'idle');
  await editor.palette('Shoal: Compact Context');
  await editor.chat.getByTestId('compacted').waitFor();
});

test('a ralph loop started from the palette nests its rounds in the tree', async () => {
  const { editor, model } = shared;
  let round = 0;
  model.script = ({ tools, step }) => {
    if (!tools.includes('structured_output')) return 'The loop is over.';
    if (step === 0 && ++round === 2) return call('write', { file_path: 'ready', content: 'yes' });
    return call('structured_output', { status: 'complete', summary: 'Did it', evidence: [], nextSteps: [] });
  };
  await editor.palette('Shoal: Start Ralph Loop');
  for (const [step, text] of ['Get ready', 'test -f ready', '0'].entries()) {
    await editor.page.getByText(`Start Ralph Loop (${step + 1}/3)`).waitFor();
    await editor.answer(text);
  }
  await editor.page.locator('.quick-input-widget').getByText('Type a whole number from 1 to 64.').waitFor();
  await editor.answer('3');
  await editor.chat.getByText('The loop is over.').waitFor();
  const loop = editor.treeItem(/^Get ready, ralph · done · round 2 of 3|^Get ready, done, ralph/);
  if ((await loop.getAttribute('aria-expanded')) === 'false') await loop.locator('.monaco-tl-twistie').click();
  await editor.treeItem(/^Round 1, .*check failed/).waitFor();
  await editor.treeItem(/^Round 2, .*check passed/).waitFor();
  await editor.screenshot('ralph tree');
});

test('a workflow shows by phase, in pages when it is large, and stops from its row', async () => {
  const { editor, model } = shared;
  await editor.configure('shoal.tools.workflow', true);
  await editor.configure('shoal.limits.agents', 2000);
  const script = `
    await agent('[[quick]]', { label: 'Scout', phase: 'Plan' });
    return parallel(Array.from({ length: 250 }, (_, k) => () => agent('[[slow]] ' + k, { label: 'Item ' + k, phase: 'Work' })));`;
  model.script = byTag({
    lead: [call('workflow', { script, meta: { name: 'Sweep', description: 'Every item' } }), 'Over.'],
    quick: ['Planned.'],
    slow: [silence()],
  });
  await editor.send('Sweep all');
  await editor.treeItem(/^Plan, done/).waitFor();
  await editor.treeItem(/^1 of 251 done/).waitFor();
  await editor.treeItem(/^1–50, running/).waitFor();
  await editor.treeAction(/^Item 1, running/, 'Interrupt Agent');
  await untilRow(editor, 'Item 1', 'stopped');
  await editor.screenshot('workflow tree');
  await editor.treeAction(/^Sweep, running/, 'Interrupt Agent');
  await untilRow(editor, 'Sweep', 'stopped');
  await expect.poll(() => model.inFlight).toBe(0);
});
