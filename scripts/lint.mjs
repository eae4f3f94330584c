// Runs every check side by side, and prints each one's findings whole.
import { execFile } from 'node:child_process';
import { binPath, ensureDependencies, root } from './lib/run.mjs';

// ESLint gets no cache: its typed rules depend on files other than the one that it checks.
const CHECKS = [
  ['typescript', 'tsc'],
  ['eslint', 'eslint', '--max-warnings', '0'],
  ['dependency-cruiser', 'depcruise', 'src', 'webview'],
  ['knip', 'knip'],
  ['prettier', 'prettier', '--check', '--log-level', 'warn', '--cache', '--cache-location', '.cache/prettier', '.'],
];

ensureDependencies();
for (const [packageName, command, ...args] of CHECKS) {
  const script = binPath(packageName, command);
  execFile(process.execPath, [script, ...args], { cwd: root, maxBuffer: Infinity }, (error, stdout, stderr) => {
    console.log(`${command}: ${error ? 'failed' : 'passed'}\n${stdout}${stderr}`.trimEnd());
    if (error) process.exitCode = 1;
  });
}
