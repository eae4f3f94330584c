import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { useEditor } from '../support/editor';
import { useModel, writeFiles } from '../support/fixtures';
import { byTag, call, fail, gate, hold, silence } from '../support/model';
import { chatPage } from './chat-page';

const SURVEY = `phase('Summarise');
const schema = { type: 'object', properties: { title: { type: 'string' } }, required: ['title'] };
const docs = await pipeline(args, (file, _, index) => agent('[[doc:' + index + ']] Summarise ' + file, { label: file, schema }));
log(docs.length + ' documents read');
phase('Merge');
return agent('[[merge]] ' + docs.map((doc) => doc.title).join(', '), { label: 'Write the index' });`;

const CROWD = `for (const name of ['Scan', 'Verify']) {
  phase(name);
  await parallel(Array.from({ length: 250 }, (_, n) => () => agent('[[' + name + ':' + n + ']]', { label: name + ' module ' + n })));
}
return 'Crowd over';`;

test('a workflow is one card, over 10 documents or with 500 children', async () => {
  const files = Object.fromEntries(Array.from({ length: 10 }, (_, n) => [`docs/${n}.md`, `# Title ${n}`]));
  const late = gate();
  const numberIn = (tag: string) => Number(tag.split(':')[1]);
  const model = await useModel(
    byTag({
      lead: [
        call('workflow', {
          script: SURVEY,
          meta: { name: 'Index the docs', description: 'One summary each' },
          args: Object.keys(files),
        }),
        ({ results }) => results[0]!,
      ],
      doc: [
        ({ tag }) => call('read', { file_path: `docs/${numberIn(tag)}.md` }),
        ({ tag, results }) => [
          ...(numberIn(tag) > 6 ? [hold(late)] : []),
          call('structured_output', { title: /Title \d/.exec(results[0]!)![0] }),
        ],
      ],
      merge: ({ text }) => `Index: ${text.split('[[merge]] ')[1]}`,
      crowd: [call('workflow', { script: CROWD, meta: { name: 'Audit every module' } }), ({ results }) => results[0]!],
      Scan: ({ tag }) => (numberIn(tag) === 200 ? fail(400, 'Scripted refusal') : 'Fine.'),
      Verify: ({ tag }) => (numberIn(tag) === 240 ? silence() : 'Fine.'),
    }),
  );
  const editor = await useEditor({ model, files, settings: { 'shoal.tools.workflow': true, 'shoal.limits.agents': 500 } });
  const chat = await chatPage(editor);
  await chat.send('Index the docs with a workflow');
  const card = chat.card('Index the docs');
  await card.locator('progress[value="7"][max="10"]').waitFor();
  await editor
    .treeItem(/Index the docs/)
    .last()
    .waitFor();
  await editor.screenshot('workflow-running');
  late.open();
  await chat.answer(`Index: ${Array.from({ length: 10 }, (_, n) => `Title ${n}`).join(', ')}`).waitFor();
  await chat.idle();
  expect(await chat.part('phase').allInnerTexts()).toEqual([
    expect.stringMatching(/Summarise\s+10\/10/i),
    expect.stringMatching(/Merge\s+1\/1/i),
  ]);
  await card.getByText('Script and output').click();
  await chat.part('code-block', "phase('Summarise')").waitFor();
  await editor.setTheme('light');
  await editor.screenshot('workflow-done');

  await editor.setTheme('dark');
  await chat.send('[[crowd]] Now audit every module');
  await chat.card('Audit every module').locator('progress[value="499"][max="500"]').waitFor();
  await chat.row('Scan module 200', 'failed').waitFor();
  expect(await chat.row().count()).toBeLessThan(100);
  await editor.screenshot('workflow-500');
  await chat.button('Interrupt Verify module 240').click();
  await chat.answer(/Crowd over[^]*498 of 500 agents done/).waitFor();
});

test('a ralph loop turns a failing test green in its third round', async () => {
  const third = gate();
  const attempts = ['a - b', 'a * b', 'a + b'];
  const model = await useModel(({ text, step, news }) => {
    const round = Number(/Round (\d) of at most/.exec(text)?.[1]);
    if (!round) return news.includes('ralph: complete after 3 rounds') ? 'The test is green.' : news;
    if (step === 0) return call('read', { file_path: 'sum.cjs' });
    if (step === 1) return call('write', { file_path: 'sum.cjs', content: `exports.sum = (a, b) => ${attempts[round - 1]};\n` });
    const handoff = {
      status: 'complete',
      summary: `Made sum return ${attempts[round - 1]}`,
      evidence: ['sum.cjs:1'],
      nextSteps: [],
    };
    return [...(round === 3 ? [hold(third)] : []), call('structured_output', handoff)];
  });
  const editor = await useEditor({
    model,
    height: 1100,
    files: {
      'sum.cjs': 'exports.sum = () => 0;\n',
      'test.cjs': "require('node:assert').equal(require('./sum.cjs').sum(2, 3), 5);\n",
    },
  });
  const chat = await chatPage(editor);
  await editor.palette('Start Ralph Loop');
  for (const [step, answer] of ['Make the sum test pass', 'node test.cjs', '5'].entries()) {
    await editor.page.getByText(`Start Ralph Loop (${step + 1}/3)`).waitFor();
    await editor.answer(answer);
  }
  await chat.card('round 3 of 5').waitFor();
  await expect.poll(() => chat.part('round', 'Check failed').count(), { timeout: 60_000 }).toBe(2);
  await editor.treeItem(/Round 3/).waitFor();
  await editor.screenshot('ralph-running');
  third.open();
  await chat.answer('The test is green.').waitFor();
  await chat.part('round', /Made sum return a \+ b[^]*Check passed/).waitFor();
  expect(model.requests.find(({ text }) => text.includes('Round 3 of'))!.text).toContain('6 == 5');
  expect(readFileSync(join(editor.workspace, 'sum.cjs'), 'utf8')).toContain('a + b');
  await chat.part('round', 'Check failed').first().getByText('Check failed').click();
  await editor.setTheme('contrast');
  await editor.screenshot('ralph-done');
});

test('what is wrong in an agent file shows in the Problems panel until it is mended', async () => {
  const path = '.claude/agents/tester.md';
  const editor = await useEditor({
    model: await useModel(() => 'Hello.'),
    files: { [path]: '---\ndescription: Runs tests\npermissionMode: bypassPermissions\n---\nTest it.\n' },
  });
  const chat = await chatPage(editor);
  await editor.command('workbench.actions.view.problems');
  const problem = editor.page.locator('.markers-panel').getByRole('treeitem', { name: /can only narrow rights.*line 3/ });
  await problem.waitFor();
  await editor.screenshot('agent-file-problem');
  writeFiles(editor.workspace, { [path]: '---\ndescription: Runs tests\n---\nTest it.\n' });
  await chat.send('Hi');
  await problem.waitFor({ state: 'detached' });
});
