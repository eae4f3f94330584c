// Writes the .vsix for this platform, or for another with `--target darwin-arm64`.
import { cpSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { ensureBuilt } from './lib/fresh.mjs';
import { ensureDependencies, root, runBin, runNpm } from './lib/run.mjs';
import { HOST_TARGET, vsixPath } from './lib/vsix.mjs';

const { target } = parseArgs({ options: { target: { type: 'string', default: HOST_TARGET } } }).values;
if (!/^(win32|linux|alpine|darwin)-(x64|arm64)$|^linux-armhf$/.test(target)) {
  console.error(`Unknown target "${target}". Use win32, linux, alpine or darwin with -x64 or -arm64, or linux-armhf.`);
  process.exit(2);
}

/** The folder of the ripgrep package for the target, fetched if it is not this platform's. */
function ripgrepFolder(name) {
  const installed = join(root, 'node_modules', name);
  if (existsSync(installed)) return installed;
  const { version } = JSON.parse(readFileSync(join(root, 'node_modules/@vscode/ripgrep/package.json'), 'utf8'));
  runNpm(['install', '--prefix', '.cache/ripgrep', '--force', '--no-save', '--ignore-scripts', `${name}@${version}`]);
  return join(root, '.cache/ripgrep/node_modules', name);
}

ensureDependencies();
ensureBuilt();

// The bundled @vscode/ripgrep resolves its binary from dist/, so the .vsix carries it in dist/node_modules.
const ripgrep = `@vscode/ripgrep-${target.replace('alpine', 'linux').replace('armhf', 'arm')}`;
const staged = join(root, 'dist/node_modules');
process.once('exit', () => rmSync(staged, { recursive: true, force: true }));
cpSync(ripgrepFolder(ripgrep), join(staged, ripgrep), { recursive: true });

// An extension's page shows only pictures and links that are on the web, so its README goes without ours.
const readme = '.cache/README.md';
const page = readFileSync(join(root, 'README.md'), 'utf8').split('\n## Manual')[0];
mkdirSync(join(root, '.cache'), { recursive: true });
writeFileSync(join(root, readme), page.replace(/^!\[.*\n\n/gm, '').replace(/\[([^\]]+)\]\(docs\/[^)]+\)/g, '$1'));

runBin('@vscode/vsce', 'vsce', [
  'package',
  ...['--target', target, '--out', vsixPath(target)],
  ...['--no-dependencies', '--allow-missing-repository', '--readme-path', readme],
]);
