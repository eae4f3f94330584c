import { marked } from 'marked';
import { expect, test } from 'vitest';
import { toMarkdown } from '../../src/vscode/commands/markdown';
import { useHarness } from '../support/harness';
import { byTag, call, think } from '../support/model';

const waitFor = (name: string, description = name) =>
  call('subagent', { description, prompt: `[[${name}]] Go.`, run_in_background: false });

test('the export holds every agent, and no text breaks out of its place', async () => {
  const { conversation } = await useHarness(
    byTag({
      lead: [[think('Plan it.'), waitFor('child', '<b>[child]</b>')], 'An open fence:\n```js\n# not a heading'],
      child: [waitFor('grandchild'), 'Child answer ![leak](https://example.invalid/secret)'],
      grandchild: [call('read', { file_path: 'fences.md' }), 'Grandchild answer'],
    }),
    { files: { 'fences.md': '````\n# inside\n````\n' } },
  );
  await conversation.run('Export me');
  const markdown = await toMarkdown(conversation);

  const headings = marked.lexer(markdown).filter(({ type }) => type === 'heading');
  expect(headings.map(({ raw }) => raw)).toEqual(
    [/Export me/, /Lead/, /child/, /grandchild/].map((text) => expect.stringMatching(text)),
  );
  expect(markdown).toMatch(/Plan it\.[^]*An open fence[^]*Child answer[^]*# inside[^]*Grandchild answer/);
  expect(await marked(markdown)).not.toMatch(/<b>|<img/);
});
