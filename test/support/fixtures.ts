import { mkdirSync, mkdtempSync, realpathSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { startModel, type ModelOptions, type Script } from './model';

/** File contents by relative path. */
export type Files = Record<string, string | Uint8Array>;

export function writeFiles(folder: string, files: Files) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
}

export const makeFolder = () => realpathSync(mkdtempSync(join(tmpdir(), 'shoal-')));
export const removeFolder = (folder: string) => rm(folder, { recursive: true, force: true, maxRetries: 5 });

/** A folder that holds these files until the test ends. */
export function useFolder(files: Files = {}) {
  const folder = makeFolder();
  onTestFinished(() => removeFolder(folder));
  writeFiles(folder, files);
  return folder;
}

/** A scripted model that runs until the test ends. An error thrown by its script fails the test. */
export async function useModel(script: Script, options?: ModelOptions) {
  const model = await startModel(script, options);
  onTestFinished(() => model.close());
  return model;
}
