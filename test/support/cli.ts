import spawn from 'cross-spawn';
import { once } from 'node:events';
import { onTestFinished } from 'vitest';
import { assetPath } from '../../src/system/assets';

interface Place {
  workspace: string;
  env: NodeJS.ProcessEnv;
}

/** Starts a program that is killed, at the latest, when the test ends. Its stdin is closed unless `input` is `open`. */
export function startProgram([command, ...args]: string[], { workspace, env }: Place, input: 'closed' | 'open' = 'closed') {
  const child = spawn(command!, args, { cwd: workspace, env });
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'] as const) child[name]!.setEncoding('utf8').on('data', (text) => (output[name] += text));
  if (input === 'closed') child.stdin!.end();
  const ended = once(child, 'close').then(([code]) => ({ code: code as number | null, ...output }));
  onTestFinished(() => void child.kill('SIGKILL'));
  return { child, output, ended };
}

/** Starts the built `shoal` command, in a place from `useWorld`. */
export const startCli = (args: string[], place: Place) => startProgram([process.execPath, assetPath('cli.js'), ...args], place);

export const runCli = (args: string[], place: Place) => startCli(args, place).ended;
