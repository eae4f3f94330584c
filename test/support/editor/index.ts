/**
 * A real VS Code with the packaged Shoal installed, for tests in test/e2e and test/bench.
 *
 *     const editor = await useEditor({ model: await useModel(() => 'Hello.'), files: { 'a.txt': 'A' } });
 *     await editor.send('Hi');
 *     await editor.chat.getByText('Hello.').waitFor();
 */
import { inject, onTestFinished } from 'vitest';
import { openCodeServer } from './code-server';
import { openDesktop } from './desktop';
import { Editor } from './editor';
import { createProfile, type EditorOptions } from './profile';

export { runHostSuite } from './host-suite';
export type { Editor, EditorOptions };

/** An editor that the caller closes. Open one in `beforeAll` to share it between tests. */
export async function openEditor(options: EditorOptions = {}) {
  const installation = inject('editor');
  const profile = createProfile(options);
  const window = await (installation.kind === 'desktop'
    ? openDesktop(installation.program, profile)
    : openCodeServer(installation, profile));
  const editor = new Editor(window, profile);
  await editor.ready().catch(async (error) => {
    await editor.close();
    throw error;
  });
  return editor;
}

/** An editor that stays open until the test ends. A failed test leaves a screenshot in test-results/. */
export async function useEditor(options: EditorOptions = {}) {
  const editor = await openEditor(options);
  onTestFinished(async ({ task }) => {
    if (task.result?.state === 'fail') await editor.screenshot(`failed ${task.name}`).catch(() => {});
    await editor.close();
  });
  return editor;
}
