import { onTestFinished } from 'vitest';
import { makeFolder, removeFolder, writeFiles, type Files } from './folders';
import { startModel, type ModelOptions, type Script } from './model';

export { writeFiles, type Files };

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
