import { existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { root, runNode } from './run.mjs';

function changedAt(path) {
  const stats = statSync(path, { throwIfNoEntry: false });
  const below = stats?.isDirectory() ? readdirSync(path).map((name) => changedAt(join(path, name))) : [];
  return Math.max(stats?.mtimeMs ?? 0, ...below);
}

/** Whether the file exists and was written after all of its sources, which may be folders. */
export function isFresh(file, sources) {
  return existsSync(file) && sources.every((source) => changedAt(join(root, source)) < changedAt(file));
}

/** Builds dist/, without the declarations, unless it is up to date. */
export function ensureBuilt() {
  const sources = ['src', 'webview', 'esbuild.mjs', 'scripts/build', 'package.json', 'package-lock.json'];
  if (!isFresh(join(root, 'dist/THIRD-PARTY-NOTICES.txt'), sources)) runNode(['esbuild.mjs', '--no-types']);
}
