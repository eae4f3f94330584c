import { expect, test } from 'vitest';
import { useFake } from '../external/fake';
import { useEditor } from '../support/editor';
import { useModel } from '../support/fixtures';
import { byTag, call, gate, hold, silence, think } from '../support/model';
import { button, chatPage, reloadPage } from './chat-page';

const child = (description: string, tag: string, more = {}) =>
  call('subagent', { description, prompt: `[[${tag}]] ${description}.`, ...more });

test('children share a card, and each can be opened, steered and interrupted', async () => {
  const [readme, slow] = [gate(), gate()];
  const model = await useModel(
    byTag({
      lead: (request) => {
        if (request.step === 0) {
          return [
            think('Three parts.'),
            child('Map packages', 'map'),
            child('Summarise README', 'readme'),
            child('Find docs', 'docs'),
          ];
        }
        return request.text.includes('It is a shoal')
          ? 'Merged: see `src/a.ts:2`.\n\n```ts\nconst a = "x"; // one\n```'
          : 'I will wait for all three.';
      },
      map: [call('read', { file_path: 'src/a.ts' }), [hold(slow), 'One package.']],
      readme: [['Reading **the', hold(readme), ' file**.', call('read', { file_path: 'README.md' })], 'It is a shoal.'],
      docs: [['Half a list', silence()]],
    }),
  );
  const editor = await useEditor({ model, files: { 'README.md': '# Fish', 'src/a.ts': 'one\ntwo\n' } });
  const chat = await chatPage(editor);
  await chat.send('Survey the repo with three subagents');
  await chat.answer('I will wait').waitFor();
  await chat.part('background', '3 subagents running').waitFor();
  expect(await chat.card().count()).toBe(1);
  slow.open();
  await chat.row('Map packages', 'done').waitFor();
  expect(await chat.row('Map packages').innerText()).toMatch(/\d+ s · [\d.]+k?[^]*\$0\.\d+[^]*\d+% cached[^]*deepseek-flash/);
  await button(chat.row('Map packages'), 'Details of Map packages').click();
  await chat.row('Map packages').getByText('One package.').waitFor();
  await chat.part('evidence', 'No files changed. No commands run.').waitFor();

  const bars = await chat
    .card()
    .getByTestId('bar')
    .evaluateAll((all) => all.map((bar) => bar.getBoundingClientRect().toJSON() as DOMRect));
  expect(bars).toHaveLength(3);
  await expect
    .poll(async () => (await chat.row('Map packages').getByTestId('bar').boundingBox())!.width)
    .toBeLessThan(bars[1]!.width);

  await chat.open('Summarise README');
  await chat.message('[[readme]] Summarise README.').waitFor();
  await chat.answer().locator('strong', { hasText: 'the' }).waitFor();
  await chat.send('Mind the title');
  await chat.message('It reads this at its next step.').waitFor();
  readme.open();
  await chat.answer('It is a shoal.').waitFor();
  await chat.tool('README.md', 'done').waitFor();
  expect(model.from('readme').at(-1)!.text.split('Mind the title')).toHaveLength(2);

  await chat.backToLead();
  await chat.button('Interrupt Find docs').click();
  await chat.row('Find docs', 'stopped').waitFor();
  await chat.answer('Merged').locator('.hljs-keyword').waitFor();
  await chat.idle();
  expect(await chat.part('background').count()).toBe(0);
});

test('from the chat alone: move to the background, fork and send to the parent, compact, go on past a limit, and see an external agent', async () => {
  const model = await useModel(
    byTag({
      lead: ({ step }) => {
        if (step === 0) return child('Slow one', 'slow', { run_in_background: false });
        return `It goes on without me. ${'Filler. '.repeat(2000)}`;
      },
      slow: [silence(1000)],
      // What is sent to the parent quotes the fork's task, and so its tag.
      fork: ({ news }) => (news.includes('Second opinion') ? 'I have the opinion.' : 'Second opinion.'),
      quick: ['Done.'],
      outside: ({ step }) => (step === 0 ? child('Outsider', 'unused', { agent: 'other' }) : 'Asked.'),
      pair: ({ step }) => (step === 0 ? [child('One', 'quick'), child('Two', 'quick')] : 'Both are started.'),
    }),
    { models: ['scripted-demo'] },
  );
  const editor = await useEditor({ model, settings: { 'shoal.acpAgents': { other: useFake('acp').program } } });
  const chat = await chatPage(editor);
  await chat.frame.getByText('demo', { exact: true }).waitFor();
  await chat.send('Go');
  await button(chat.row('Slow one'), 'Move to background').click();
  await chat.answer('It goes on without me.').waitFor();
  await button(chat.part('background', '1 subagent running'), 'Stop all').click();
  await chat.row('Slow one', 'stopped').waitFor();
  await chat.idle();
  await chat.part('totals', 'cost unknown').waitFor();

  await button(chat.answer('It goes on without me.').first(), 'Fork subagent from here').press('Enter');
  await editor.answer('[[fork]] Think again');
  await chat.shows('Think again');
  await chat.button('Send to parent').click();
  await chat.answer('I have the opinion.').waitFor();
  await chat.row('[[fork]] Think again', 'done').waitFor();
  await chat.idle();

  await chat.send('/compact');
  await chat.part('compacted', 'Context compacted').waitFor();

  await editor.configure('shoal.limits.agents', 1);
  await chat.send('[[pair]] Two more');
  await chat.request('All agents are paused').waitFor();
  await reloadPage(editor, chat);
  await chat.decide('All agents are paused', 'Continue');
  await chat.row('Two', 'done').waitFor();
  await chat.idle();

  await chat.send('[[outside]] Ask another agent');
  await chat.row('Outsider', 'done').getByText('unconfined').waitFor();
  await chat.part('notices', 'Result from Outsider').waitFor();
  await chat.open('Outsider');
  await chat.answer('All done.').waitFor();
  await chat.part('composer', 'unconfined').waitFor();
  expect(await chat.button(/^Permissions/).count()).toBe(0);
});
