// Uses only Node's own modules, since it runs before anything is installed.
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('../..', import.meta.url));

/** Runs a program in the project's root, and exits with its code if it fails. */
export function run(command, args, options = {}) {
  const { status, error, stderr } = spawnSync(command, args, { cwd: root, stdio: 'inherit', ...options });
  if (error) console.error(`Could not run ${command}: ${error.message}`);
  if (status === 0) return;
  if (stderr) process.stderr.write(stderr);
  process.exit(status ?? 1);
}

export const runNode = (args, options) => run(process.execPath, args, options);

/** The script of a package's command. Run through Node, it needs no shell on Windows. */
export function binPath(packageName, command) {
  const folder = join(root, 'node_modules', packageName);
  const { bin } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  return join(folder, bin[command] ?? bin);
}

export const runBin = (packageName, command, args, options) => runNode([binPath(packageName, command), ...args], options);

export function runNpm(args, options) {
  const cli = process.env.npm_execpath;
  if (cli?.endsWith('npm-cli.js')) runNode([cli, ...args], options);
  else run('npm', args, { shell: process.platform === 'win32', ...options });
}

export const hasDependencies = () => existsSync(join(root, 'node_modules/esbuild'));

/** Installs the dependencies in a fresh clone. None of them needs its install script. */
export function ensureDependencies() {
  if (!hasDependencies()) runNpm(['ci', '--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error']);
}
