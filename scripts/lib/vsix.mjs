import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { isFresh } from './fresh.mjs';
import { root, runNode } from './run.mjs';

export const HOST_TARGET = `${process.platform}-${process.arch === 'arm' ? 'armhf' : process.arch}`;

export function vsixPath(target = HOST_TARGET) {
  const { name, version } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
  return join(root, `${name}-${version}-${target}.vsix`);
}

/** Packages for this platform unless the .vsix is up to date, and returns its path. */
export function ensurePackaged() {
  const sources = ['src', 'webview', 'media', 'l10n', 'scripts', 'esbuild.mjs', '.vscodeignore', 'README.md', 'CHANGELOG.md'];
  const manifests = ['package.json', 'package-lock.json', 'package.nls.json', 'package.nls.zh-cn.json'];
  if (!isFresh(vsixPath(), [...sources, ...manifests])) runNode(['scripts/package.mjs'], { stdio: 'pipe' });
  return vsixPath();
}
