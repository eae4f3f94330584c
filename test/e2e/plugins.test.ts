import { build } from 'esbuild';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { useEditor } from '../support/editor';
import { useFolder, useModel } from '../support/fixtures';
import { byTag, call } from '../support/model';
import { delegate } from './shared-editor';

const EXAMPLE = 'test/e2e/example-plugin';

test('docs/plugins.md shows the example as it is tested', () => {
  const code = readFileSync(join(EXAMPLE, 'extension.ts'), 'utf8').replace('../../../src/sdk', 'shoal');
  expect(readFileSync('docs/plugins.md', 'utf8')).toContain(code);
});

test('a second extension adds a tool, a provider and a model, which Show Plugins lists until it disposes them', async () => {
  const extension = useFolder({ 'package.json': readFileSync(join(EXAMPLE, 'package.json'), 'utf8') });
  await build({
    entryPoints: [join(EXAMPLE, 'extension.ts')],
    outfile: join(extension, 'extension.cjs'),
    bundle: true,
    platform: 'node',
    external: ['vscode'],
  });
  const waited = { run_in_background: false };
  const model = await useModel(
    byTag({
      lead: [
        [
          call('count_words', { text: 'one two three' }),
          delegate('loud', { ...waited, agent: 'shout' }),
          delegate('bird', { ...waited, model: 'parrot' }),
        ],
        'All three worked.',
      ],
      again: ['Fewer tools now.'],
    }),
  );
  const editor = await useEditor({ model, extensions: [extension], height: 1200 });
  await editor.evaluate(async (vscode) => void (await vscode.extensions.getExtension('example.shoal-example')!.activate()));
  await editor.send('Try the plugin');
  await editor.chat.getByText('All three worked.').waitFor();
  expect(model.requests[1]!.results).toEqual([
    '3 words',
    expect.stringContaining('DO YOUR PART.'),
    expect.stringContaining('I was sent 1 message(s).'),
  ]);

  await editor.palette('Shoal: Configure Tools');
  await editor.page.getByText('Configure Tools', { exact: true }).waitFor();
  await editor.quickInput.fill('count_words');
  await editor.quickPickRows.filter({ hasText: 'count_words' }).getByRole('checkbox').click();
  await editor.page.locator('.quick-input-widget').getByRole('button', { name: 'OK' }).click();
  await expect
    .poll(() =>
      editor.evaluate((vscode) => vscode.extensions.getExtension('shoal.shoal')!.exports.conversation.harness.settings.tools),
    )
    .toEqual({ count_words: false });
  await editor.configure('shoal.otherTools', {});

  await editor.palette('Shoal: Show Plugins');
  // The chat's room goes to the views that are there when it folds, and a tree has only the rows that fit.
  await editor.treeItem(/^spawn/).waitFor();
  await editor.page.getByRole('button', { name: 'Chat Section' }).click();
  await editor.treeItem(/^example.*shout, count_words, parrot/).click();
  await editor
    .treeItem(/^shout/)
    .getByText('provider')
    .waitFor();
  await editor.treeAction(/^fork/, 'Switch Plugin Off');
  await editor.treeItem(/^fork · off/).waitFor();
  await editor.screenshot('plugins');
  await editor.evaluate((vscode) => vscode.extensions.getExtension('example.shoal-example')!.exports.dispose());
  await editor.treeItem(/^example/).waitFor({ state: 'detached' });

  await editor.page.getByRole('button', { name: 'Chat Section' }).click();
  await editor.send('[[again]]');
  const { tools } = await model.waitFor('again');
  expect(tools).toContain('subagent');
  expect(tools).not.toContain('count_words');
  expect(tools).not.toContain('subagent_fork');
});
