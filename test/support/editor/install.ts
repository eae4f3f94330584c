import spawn from 'cross-spawn';
import { join } from 'node:path';
import type { TestProject } from 'vitest/node';
import { ensureChromium, ensureCodeServer, ensureDesktop } from '../../../scripts/lib/editors.mjs';
import { ensurePackaged } from '../../../scripts/lib/vsix.mjs';
import { makeFolder, removeFolder } from '../folders';

export type Installation = { extensions: string } & (
  { kind: 'code-server'; node: string; entry: string; chromium: string } | { kind: 'desktop'; program: string; cli: string }
);

declare module 'vitest' {
  interface ProvidedContext {
    editor: Installation;
  }
}

async function chooseEditor() {
  const server = process.env.SHOAL_TEST_EDITOR !== 'desktop' && ensureCodeServer();
  const chromium = server && ensureChromium();
  return server && chromium
    ? { kind: 'code-server' as const, ...server, chromium }
    : { kind: 'desktop' as const, ...(await ensureDesktop()) };
}

/** Vitest's global set-up for editor tests: packages the .vsix and installs it, once, outside the checkout. */
export async function setup(project: TestProject) {
  const editor = await chooseEditor();
  const folder = makeFolder();
  const extensions = join(folder, 'extensions');
  const [command, ...entry] = editor.kind === 'desktop' ? [editor.cli] : [editor.node, editor.entry];
  const { status, stdout, stderr } = spawn.sync(
    command,
    [...entry, '--user-data-dir', join(folder, 'data'), '--extensions-dir', extensions, '--install-extension', ensurePackaged()],
    { env: { ...process.env, HOME: folder, XDG_CONFIG_HOME: folder, EXTENSIONS_GALLERY: '{}' } },
  );
  if (status !== 0) throw new Error(`Could not install the .vsix:\n${stdout}${stderr}`);
  project.provide('editor', { ...editor, extensions });
  return () => removeFolder(folder);
}
