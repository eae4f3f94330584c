import { buffer } from 'node:stream/consumers';
import { onAbort } from '../../core/abort';
import { type ProgramOptions, startProgram } from './program';

/** Runs a program to its end, or kills it when `signal` aborts, and gives all that it printed. */
export async function runProgram(
  command: string,
  args: readonly string[],
  { input, signal, ...options }: ProgramOptions & { input?: string; signal?: AbortSignal },
): Promise<{ code: number | null; output: string; errors: string }> {
  const program = await startProgram(command, args, options);
  const undo = signal && onAbort(signal, () => void program.kill());
  program.stdin.end(input);
  const [output, errors, { code }] = await Promise.all([buffer(program.stdout), buffer(program.stderr), program.exited]).finally(
    undo,
  );
  return { code, output: output.toString(), errors: errors.toString() };
}
