import { expect, test } from 'vitest';
import { useEditor } from '../support/editor';
import { useModel } from '../support/fixtures';
import { byTag, call, gate, hold, silence, think } from '../support/model';
import { button, chatPage } from './chat-page';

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
  await editor.screenshot('chat-empty', 'sidebar');
  await chat.send('Survey the repo with three subagents');
  await chat.answer('I will wait').waitFor();
  await chat.part('background', '3 subagents running').waitFor();
  expect(await chat.card().count()).toBe(1);
  slow.open();
  await chat.row('Map packages', 'done').waitFor();
  expect(await chat.row('Map packages').innerText()).toMatch(/\d+ s · [\d.]+k?[^]*deepseek-flash[^]*\$0\.\d+[^]*\d+% cached/);
  await button(chat.row('Map packages'), 'Details of Map packages').click();
  await chat.row('Map packages').getByText('One package.').waitFor();
  await chat.part('evidence', 'No files changed. No commands run.').waitFor();
  await editor.screenshot('chat-card');

  await chat.open('Summarise README');
  await chat.message('[[readme]] Summarise README.').waitFor();
  await chat.answer().locator('strong', { hasText: 'the' }).waitFor();
  await chat.send('Mind the title');
  await chat.message('It reads this at its next step.').waitFor();
  await editor.screenshot('chat-child', 'sidebar');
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
  await editor.screenshot('chat-merged', 'sidebar');
});
