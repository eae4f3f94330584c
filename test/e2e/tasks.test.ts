import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { byTag, call, silence } from '../support/model';
import { delegate, shareEditor, untilRow } from './shared-editor';

const shared = shareEditor({ files: { 'draft.txt': 'saved\n' } });

const job = (description: string, command: string) => call('bash', { description, command, run_in_background: true });
const tasks = () => shared.editor.evaluate((vscode) => vscode.tasks.taskExecutions.map(({ task }) => task.name));

test('a job is a task with live, inert output, which takes no focus and kills the job when terminated', async () => {
  const { editor, model } = shared;
  const hostile = String.raw`printf 'before \033[2J\033]0;seized\007\033[31mafter\n'`;
  model.script = byTag({
    lead: [job('Ticker', `${hostile}; for k in $(seq 600); do echo tick $k; sleep 0.5; done`), 'Started.'],
  });
  await editor.send('Tick');
  await expect.poll(tasks).toEqual(['Ticker (j1)']);
  expect(await editor.page.evaluate(() => document.activeElement?.className)).toContain('webview');
  expect(await editor.terminal.count()).toBe(0);

  await editor.treeItem(/^Ticker/).click();
  await editor.terminal.getByText('before after').waitFor();
  const ticks = async () => (await editor.terminal.innerText()).match(/tick \d+/g)?.at(-1);
  await expect.poll(ticks).not.toBe(await ticks());
  expect(await editor.evaluate((vscode) => vscode.window.terminals.map(({ name }) => name))).toEqual(['Ticker (j1)']);
  await editor.screenshot('job as task');

  await editor.palette('Tasks: Terminate Task');
  await editor.pick('Ticker');
  await editor.treeItem(/^Ticker.*stopped/).click();
  await editor.page.getByRole('tab', { name: 'j1.log' }).waitFor();
  await editor.command('workbench.action.closeAllEditors');
});

test('job_kill ends the task of a subagent job', async () => {
  const { editor, model } = shared;
  model.script = byTag({
    lead: [delegate('forked', { run_in_background: true }, 'subagent_fork'), 'Started.'],
    forked: [silence()],
    kill: [call('job_kill', { job_id: 'j1' }), 'Killed.'],
  });
  await editor.send('Fork');
  await expect.poll(tasks).toEqual(['forked (j1)']);
  await editor.send('[[kill]] it');
  await untilRow(editor, 'forked', 'stopped');
  await expect.poll(tasks).toEqual([]);
});

test('fifty jobs take five terminals, and the next takes a freed place', async () => {
  const { editor, model } = shared;
  const jobs = Array.from({ length: 50 }, (_, k) => job(`Sleeper ${k + 1}`, `echo asleep ${k + 1}; sleep 600`));
  model.script = byTag({ lead: [jobs, 'Started.'] });
  await editor.send('Sleep');
  await editor.chat.getByText('50 jobs running').waitFor();
  await expect.poll(tasks).toHaveLength(5);
  await editor.treeAction(/^Sleeper 1,/, 'Kill Job');
  await expect.poll(tasks).toContain('Sleeper 6 (j6)');
  expect(await editor.evaluate((vscode) => vscode.window.terminals.length)).toBeLessThanOrEqual(5);
  await editor.treeItem(/^Sleeper 9,/).click();
  await editor.terminal.getByText('asleep 9').waitFor();
  await editor.command('shoal.stopAll');
  await expect.poll(tasks).toEqual([]);
});

test('a job does not make VS Code save what the user is typing', async () => {
  const { editor, model } = shared;
  model.script = byTag({ lead: [job('Server', 'sleep 1; echo up; sleep 600'), 'Started.'] });
  await editor.evaluate(async (vscode) => {
    const view = await vscode.window.showTextDocument(
      vscode.Uri.joinPath(vscode.workspace.workspaceFolders![0]!.uri, 'draft.txt'),
    );
    await vscode.workspace.getConfiguration().update('files.autoSave', 'off', true);
    await view.edit((edit) => edit.insert(new vscode.Position(0, 0), 'un'));
  });
  await editor.send('Serve');
  await editor.treeItem(/^Server/).click();
  await editor.terminal.getByText('up', { exact: true }).waitFor();
  expect(readFileSync(join(editor.workspace, 'draft.txt'), 'utf8')).toBe('saved\n');
  await editor.evaluate((vscode) => vscode.workspace.saveAll());
  await expect.poll(tasks).toEqual(['Server (j1)']);
});
