import { text } from 'node:stream/consumers';
import { onAbort } from '../../core/abort';
import type { AgentContext } from '../../core/tool';
import { Lines, scrubbedEnv, startProgram } from '../processes';

const TIMEOUT_MS = 60_000;
/** Symlinks are not followed, so a search stays within the folder that the gate allowed. */
const ALWAYS = ['--no-config', '--no-follow', '--no-messages', '--no-require-git', '--hidden', '--null', '--glob=!.git'];

/** Hands each record of ripgrep's output to `take`, until that returns false. */
export async function ripgrep(
  { host, signal }: Pick<AgentContext, 'host' | 'signal'>,
  { cwd, args, separator, descriptors }: { cwd: string; args: string[]; separator: string; descriptors?: number[] },
  take: (record: string) => boolean,
): Promise<void> {
  const { rgPath } = await import('@vscode/ripgrep');
  const program = await startProgram(rgPath, [...ALWAYS, '--path-separator=/', ...args], {
    cwd,
    env: scrubbedEnv(host.env),
    tidy: true,
    descriptors,
  });
  let ended: 'enough' | 'late' | 'stopped' | undefined;
  const end = (why: typeof ended): void => {
    ended ??= why;
    void program.kill();
  };
  const timer = setTimeout(end, TIMEOUT_MS, 'late');
  const undo = onAbort(signal, () => end('stopped'));
  const records = new Lines(separator);
  program.stdin.end();
  program.stdout.setEncoding('utf8').on('data', (chunk: string) => {
    if (!ended && !records.push(chunk).every(take)) end('enough');
  });
  const [errors, { code }] = await Promise.all([text(program.stderr), program.exited]).finally(() => {
    clearTimeout(timer);
    undo();
  });
  signal.throwIfAborted();
  if (ended === 'late') throw new Error('The search took over a minute. Give a narrower path.');
  // Code 2 without a message means that some file could not be read.
  if (!ended && (code === null || (code === 2 && errors.trim())))
    throw new Error(
      `${errors.trim().replace(/^rg: /, '') || 'ripgrep was killed.'}\nFix the call and try again; \\ makes a character literal.`,
    );
}
