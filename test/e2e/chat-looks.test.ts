import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { type Editor, useEditor } from '../support/editor';
import { useFolder, useModel } from '../support/fixtures';
import { byTag, call, fail, silence, think } from '../support/model';
import { accessibilityFaults, button, type ChatPage, chatPage } from './chat-page';

const child = (description: string, tag: string, more = {}) =>
  call('subagent', { description, prompt: `[[${tag}]] ${description}.`, ...more });
const read = (file_path: string) => call('read', { file_path });
const edit = (file_path: string, old_string: string, new_string: string) => call('edit', { file_path, old_string, new_string });
const handoff = (status: string, summary: string) =>
  call('structured_output', { status, summary, evidence: ['Ran it'], nextSteps: status === 'continue' ? ['Try again'] : [] });

const ANSWER = `## Findings

The parser in src/parse.ts:2 drops **empty** lines.

| Part | Risk |
|---|--:|
| parser | 3 |

1. Keep \`split\` as it is
2. Filter later
   - [x] in the caller

> Tides wait for nobody.

\`\`\`ts
// Keeps empty lines.
export function parse(text: string): Line[] {
  return text.split('\\n').slice(0, 100);
}
\`\`\``;

const SCRIPT = `phase('Read');
await parallel(Array.from({ length: 500 }, (_, k) => () => agent('[[doc]] Read ' + k, { label: 'Document ' + k, phase: 'Read' })));
phase('Merge');
log('Merging 500 summaries');
return agent('[[endless]] Merge', { label: 'Merge summaries', phase: 'Merge' });`;

/** In each theme, at the narrowest width: nothing sticks out, and axe finds no fault. The pictures are for a person to look at. */
async function check(editor: Editor, chat: ChatPage, name: string) {
  for (const theme of ['light', 'contrast', 'dark'] as const) {
    await editor.setTheme(theme);
    await chat.frame.locator(`body.vscode-${theme === 'contrast' ? 'high-contrast' : theme}`).waitFor();
    await editor.screenshot(`${name}-${theme}`, 'sidebar');
    expect.soft(await accessibilityFaults(chat.frame, 'sideBar'), `${name}, ${theme}`).toEqual([]);
  }
  const overflow = (main: Element) =>
    [main, ...main.querySelectorAll('.scroller, .card, .requests')]
      .filter((part) => part.scrollWidth > part.clientWidth)
      .map((part) => part.className);
  expect.soft(await chat.frame.getByRole('main').evaluate(overflow), name).toEqual([]);
}

test('every part of the chat is accessible and fits 280 px in dark, light and high contrast', async () => {
  const workspace = useFolder({
    'src/parse.ts': 'export const parse = (text) =>\n  text.split("\\n").filter(Boolean);\n',
    'notes.md': 'Notes\n',
  });
  execFileSync('git', ['init', '-q'], { cwd: workspace });
  let rounds = 0;
  const model = await useModel(
    byTag({
      solo: [
        [think('Look first.'), read('src/parse.ts'), call('grep', { pattern: 'parse' }), read('missing.ts')],
        [edit('src/parse.ts', '.filter(Boolean)', ''), call('bash', { command: 'echo one; exit 3', description: 'Test' })],
        ANSWER,
      ],
      team: [
        [
          child('Fix the notes', 'fix'),
          child('Install the packages that the documentation needs', 'install'),
          child('Choose a sea', 'ask', { agent: 'explorer' }),
          child('Rewrite in isolation', 'apart', { isolation: 'worktree' }),
          child('Run the slow tests', 'slow'),
        ],
        'They are at work.',
      ],
      fix: [
        read('notes.md'),
        edit('notes.md', 'Notes', 'Notes\nMore'),
        call('bash', { command: 'true', description: 'Check' }),
        'Fixed.',
      ],
      install: [call('bash', { command: 'npm --version', description: 'Install the packages', escalate: 'network' })],
      ask: [call('ask_user', { question: 'Which sea?', options: ['North Sea', 'Red Sea'] })],
      apart: [call('write', { file_path: 'new.ts', content: 'new\n' }), fail(422, 'Unprocessable')],
      slow: [call('bash', { command: 'echo 12 tests passed; sleep 600', description: 'Test', timeoutMs: 600_000 })],
      runs: [
        call('ralph', { objective: '[[round]] Make the tests pass', check: 'test -f green' }),
        call('workflow', { script: SCRIPT, meta: { name: 'Summarise docs', description: 'Reads every document, then merges.' } }),
      ],
      round: ({ step }) => {
        if (step > 0) return handoff('complete', `Round ${rounds} did its best.`);
        return call('write', { file_path: ++rounds === 1 ? 'red' : 'green', content: 'x' });
      },
      doc: ['Read.'],
      endless: [silence(1000)],
    }),
    { record: false },
  );
  const editor = await useEditor({
    model,
    workspace,
    height: 1500,
    settings: { 'shoal.tools.workflow': true, 'shoal.limits.agents': 1000 },
  });
  const chat = await chatPage(editor);
  await editor.resizeSidebar(280);

  await chat.send('[[solo]] Why are empty lines lost?');
  await chat.answer('Findings').locator('.hljs-keyword').first().waitFor();
  expect(
    await chat
      .answer('Findings')
      .locator('ol')
      .evaluate((list: HTMLOListElement) => list.start),
  ).toBe(1);
  await chat.part('diff', '+1 −1').waitFor();
  await chat.tool('exit 3', 'failed').getByRole('button').click();
  await chat.tool('command: echo one').waitFor();
  await button(chat.part('changes', 'commands not listed'), /1 file changed/).click();
  await chat.button('Undo src/parse.ts').waitFor();
  await check(editor, chat, 'looks-solo');

  await chat.send('/new');
  await chat.part('intro').waitFor();
  await chat.send('[[team]] Share the work');
  await chat.row('Fix the notes', 'done').getByText('1 file changed').waitFor();
  await button(chat.row('Rewrite in isolation', 'failed'), 'Merge').waitFor();
  await chat.request('Choose a sea asks').waitFor();
  await chat.request('Install the packages that the documentation needs wants to').waitFor();
  await check(editor, chat, 'looks-team');
  await chat.open('Run the slow tests');
  await chat.tool('12 tests passed', 'running').locator('pre').waitFor();
  await button(chat.part('background'), /subagents running/).click();
  await chat.composer.fill('/');
  await chat.frame.getByRole('listbox').waitFor();
  await check(editor, chat, 'looks-child');
  await chat.send('/stop');
  await chat.idle();

  await chat.send('/new');
  await chat.part('intro').waitFor();
  await chat.send('[[runs]] Loop, then fan out');
  await chat.part('round', 'Check failed').waitFor();
  await chat.part('round', 'Check passed').waitFor();
  await chat.row('Merge summaries', 'running').waitFor({ timeout: 120_000 });
  await chat.part('phase', '500/500').waitFor();
  expect(await chat.row().count()).toBeLessThan(25);
  await chat.transcript.evaluate((log) => (log.scrollTop = 0));
  await check(editor, chat, 'looks-runs');
  await chat.button('Show all 500').click();
  await expect.poll(() => chat.row().count()).toBe(503);
  await chat.transcript.evaluate((log) => (log.scrollTop = log.scrollHeight));
  await editor.treeItem(/Make the tests pass/).click();
  await expect.poll(() => chat.transcript.evaluate((log) => log.scrollTop)).toBeLessThan(100);
});
