import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { uptime } from 'node:os';
import type { Readable, Writable } from 'node:stream';
import spawn from 'cross-spawn';
import { messageOf } from '../../protocol/text';
import { codeOf } from '../errors';
import { endFamily, type Family, MARKS } from './family';
import { readyReaper, watchOver } from './reaper';

export interface ProgramOptions {
  cwd?: string;
  /** The whole environment. Start from `scrubbedEnv`. */
  env: Readonly<Record<string, string | undefined>>;
  /** It leaves nothing running when it exits by itself, so the search for leftovers can be saved. */
  tidy?: boolean;
  /** Open files that it inherits, as its descriptors from 3 on. */
  descriptors?: readonly number[];
}

export interface Exit {
  code: number | null;
  signal: NodeJS.Signals | null;
}

export interface Program {
  readonly pid: number;
  /** A write after its death is dropped. */
  readonly stdin: Writable;
  /** Read both, or `resume()` them, before the next `await`. */
  readonly stdout: Readable;
  readonly stderr: Readable;
  /** Resolves when it has exited and its output has ended. What it left running is ended too. Never rejects. */
  readonly exited: Promise<Exit>;
  /** Ends it and all that it started: SIGTERM, then SIGKILL after `graceMs`. Resolves when they are gone. Never rejects. */
  kill(graceMs?: number): Promise<void>;
}

/** How long a process that could not be ended may keep the output open. */
const STRAY_OUTPUT_MS = 1000;

function startFailure(command: string, cwd: string | undefined, error: unknown): Error {
  const code = codeOf(error);
  const missing = cwd !== undefined && !existsSync(cwd) ? `the folder ${cwd} does not exist` : 'it was not found';
  const reasons: Record<string, string> = {
    ENOENT: missing,
    EACCES: 'it is not executable',
    E2BIG: 'its arguments are too long',
  };
  return Object.assign(new Error(`Could not start ${command}: ${reasons[code ?? ''] ?? messageOf(error)}.`, { cause: error }), {
    code,
  });
}

/** Starts a program that cannot outlive this process, however that ends. Rejects, with the system's `code`, if it cannot start. */
export async function startProgram(command: string, args: readonly string[], options: ProgramOptions): Promise<Program> {
  const { cwd, env, descriptors = [] } = options;
  const mark = randomUUID();
  const started = uptime();
  readyReaper();
  try {
    const child = spawn(command, args, {
      cwd,
      // When Shoal runs under Shoal, the outer one's mark must stay.
      env: { ...env, [MARKS]: [process.env[MARKS], mark].filter(Boolean).join(',') },
      // Its own session has no terminal to read from or type into. On Windows this would open a console.
      detached: process.platform !== 'win32',
      windowsHide: true,
      stdio: ['pipe', 'pipe', 'pipe', ...descriptors],
    }) as ChildProcessWithoutNullStreams;
    if (child.pid === undefined) throw (await once(child, 'error'))[0];
    return supervise(child, { pid: child.pid, mark, started }, options);
  } catch (error) {
    throw startFailure(command, cwd, error);
  }
}

function supervise(child: ChildProcessWithoutNullStreams, family: Family, { tidy }: ProgramOptions): Program {
  const release = watchOver(family);
  let ending: Promise<void> | undefined;
  const end = (graceMs?: number): Promise<void> => (ending ??= endFamily(family, graceMs).then(release));
  const dropStrayOutput = (): void => {
    // A reader that has paused has yet to take what the program itself wrote.
    if (child.stdout.isPaused() && child.stdout.readableLength > 0) setTimeout(dropStrayOutput, STRAY_OUTPUT_MS).unref();
    else for (const stream of child.stdio) stream?.destroy();
  };
  child.stdin.on('error', () => undefined);
  child.on('error', () => undefined);
  child.once('exit', () => {
    // Windows takes most of a second to list its processes, and soon gives a dead one's id to another.
    if (tidy || process.platform === 'win32') ending ??= Promise.resolve(release());
    void end().then(() => setTimeout(dropStrayOutput, STRAY_OUTPUT_MS).unref());
  });
  const exited = new Promise<Exit>((resolve) => child.once('close', (code, signal) => resolve({ code, signal })));
  return { pid: family.pid, stdin: child.stdin, stdout: child.stdout, stderr: child.stderr, exited, kill: end };
}
