import { appendFileSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { occurrences } from '../core/support';
import { runCli } from '../support/cli';
import { byTag, call, gate, hold } from '../support/model';
import { delegate, newConversation, shareEditor, statusBar, untilRow, untilComposerFocused } from './shared-editor';

const shared = shareEditor();

const logs = () =>
  readdirSync(shared.editor.home, { recursive: true, encoding: 'utf8' })
    .filter((path) => path.endsWith('log.jsonl'))
    .map((path) => join(shared.editor.home, path));
const logOf = (text: string) => logs().find((path) => readFileSync(path, 'utf8').includes(text));

test('after SIGKILL and a torn line, the states are true and one click resumes the tree', async () => {
  const { editor, model } = shared;
  model.script = byTag({
    lead: [
      [delegate('finished'), delegate('midway'), delegate('asking')],
      ({ text }) => (text.includes('Asked result') ? 'All three are in.' : 'Waiting.'),
    ],
    finished: ['Finished result'],
    midway: [call('bash', { command: 'echo ran >> runs.txt; sleep 600' }), ({ results }) => `Midway result: ${results[0]}`],
    asking: [call('bash', { command: 'echo approved', escalate: 'full' }), 'Asked result'],
  });
  await editor.send('Survive a crash');
  await untilRow(editor, 'finished', 'done');
  await untilRow(editor, 'asking', 'waiting for you');
  await expect.poll(() => readdirSync(editor.workspace)).toContain('runs.txt');

  await editor.crashAndReload(() => appendFileSync(logOf('Survive a crash')!, '{"seq":999,"type":"mess'));
  const before = model.requests.length;
  await editor.openChat();
  await untilRow(editor, 'finished', 'done');
  await untilRow(editor, 'midway', 'stopped');
  await editor.screenshot('cut short');
  expect(model.requests).toHaveLength(before);

  await editor.chat.getByRole('button', { name: 'Resume' }).click();
  await untilRow(editor, 'midway', 'done');
  await editor.chat.getByRole('button', { name: 'Allow', exact: true }).click();
  await editor.chat.getByText('All three are in.').waitFor();
  const { text } = model.from('lead').at(-1)!;
  expect(occurrences(text, 'Finished result')).toBe(1);
  expect(text).toContain('outcome is unknown');
  expect(model.from('finished')).toHaveLength(1);
  expect(readFileSync(join(editor.workspace, 'runs.txt'), 'utf8')).toBe('ran\n');
});

test('after a reload, a waiting parent goes on waiting and a job that was a task goes on', async () => {
  const { editor, model } = shared;
  const reloaded = gate();
  model.script = byTag({
    lead: [
      [delegate('job', { run_in_background: true }, 'subagent_fork'), delegate('awaited', { run_in_background: false })],
      ({ text }) => (text.includes('Job result') && text.includes('Awaited result') ? 'Both are in.' : 'Waiting.'),
    ],
    job: [[hold(reloaded), 'Job result']],
    awaited: [[hold(reloaded), 'Awaited result']],
  });
  await editor.send('Survive a reload');
  await expect.poll(() => editor.evaluate((vscode) => vscode.tasks.taskExecutions.length)).toBe(1);
  await model.waitFor('awaited');
  await editor.reload();
  await editor.openChat();
  reloaded.open();
  await statusBar(editor).getByText('Resume').click();
  await editor.chat.getByText('Both are in.').waitFor();
  expect(occurrences(model.from('lead').at(-1)!.text, 'Awaited result')).toBe(1);
});

test('a conversation works on while another is shown, and can be reopened, renamed and deleted', async () => {
  const { editor, model } = shared;
  const hidden = gate();
  model.script = ({ text }) => (text.includes('Long errand') ? [hold(hidden), 'Errand done.'] : 'Hello.');
  await editor.send('Long errand');
  await model.waitFor('lead');
  await editor.palette('Shoal: New Conversation');
  await editor.send('Small talk');
  await editor.chat.getByText('Hello.').waitFor();
  hidden.open();
  await editor.toast('“Long errand” is done.').waitFor();

  await editor.palette('Shoal: Show Conversations');
  await editor.quickPickRows.filter({ hasText: 'Long errand' }).hover();
  await editor.screenshot('history');
  await editor.pick('Long errand');
  await editor.chat.getByText('Errand done.').waitFor();
  await untilComposerFocused(editor);

  const press = async (title: string, button: string) => {
    const row = editor.quickPickRows.filter({ hasText: title });
    await row.hover();
    await row.getByRole('button', { name: button }).click();
  };
  await editor.palette('Shoal: Show Conversations');
  await press('Small talk', 'Rename');
  await expect.poll(() => editor.quickInput.inputValue()).toBe('Small talk');
  await editor.answer('Greetings');
  await press('Greetings', 'Delete');
  await editor.dialog.getByRole('button', { name: 'Delete' }).click();
  await editor.quickPickRows.filter({ hasText: 'Long errand' }).waitFor();
  expect(await editor.quickPickRows.filter({ hasText: 'Greetings' }).count()).toBe(0);
  expect(logOf('Small talk')).toBeUndefined();
});

test('a damaged log gives a message and is left as it is', async () => {
  const { editor, model } = shared;
  model.script = () => 'Fine.';
  await editor.send('To be damaged');
  await editor.chat.getByText('Fine.').waitFor();
  await newConversation(editor);
  const path = logOf('To be damaged')!;
  appendFileSync(path, 'not an event\n{"neither":"this"}\n');
  const damaged = readFileSync(path, 'utf8');
  await editor.palette('Shoal: Show Conversations');
  await editor.pick('To be damaged');
  await editor.toast(/damaged/).waitFor();
  expect(readFileSync(path, 'utf8')).toBe(damaged);
});

test('neither the command line nor a second window can write to an open conversation', async () => {
  const { editor, model } = shared;
  model.script = () => 'Mine.';
  await editor.send('Held by the first window');
  await editor.chat.getByText('Mine.').waitFor();
  const log = readFileSync(logOf('Held by the first')!, 'utf8');
  const world = { workspace: editor.workspace, env: { ...model.env, SHOAL_HOME: editor.home } };
  expect((await runCli(['run', '--continue', 'Intrude'], world)).stderr).toContain('open in another window');

  const second = await editor.page.context().browser()!.newPage();
  await second.goto(editor.page.url());
  await second
    .locator('.activitybar')
    .getByRole('tab', { name: /^Shoal/ })
    .click({ timeout: 90_000 });
  await second.locator('.notification-toast').getByText('open in another window').waitFor({ timeout: 90_000 });
  expect(readFileSync(logOf('Held by the first')!, 'utf8')).toBe(log);
});
