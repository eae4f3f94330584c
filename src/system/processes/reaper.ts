// A host that is killed cannot clean up. So a second process holds a pipe from it, and is told the live families on
// every change. When the pipe closes, it ends those of the last line.
import { type ChildProcess, spawn } from 'node:child_process';
import type { Socket } from 'node:net';
import { parse } from 'node:path';
import { assetPath } from '../assets';
import type { Family } from './family';

/** A shell waits for 1 MB, where a runtime would take 40. */
const WAIT_THEN_REAP = 'last=$(tail -n 1); [ "$last" = "[]" ] || printf "%s\\n" "$last" | "$@"';
/** Commands come in bursts, and one reaper serves a burst. */
const LINGER_MS = 1500;

const families = new Set<Family>();
let reaper: ChildProcess | undefined;
let retirement: ReturnType<typeof setTimeout> | undefined;

function startReaper(): ChildProcess {
  const worker = assetPath('reaper.worker.js');
  const [command, args] =
    process.platform === 'win32'
      ? [process.execPath, [worker]]
      : ['/bin/sh', ['-c', WAIT_THEN_REAP, 'shoal-reaper', process.execPath, worker]];
  const child = spawn(command, args, {
    cwd: parse(process.execPath).root,
    // In the editor, `execPath` is Electron.
    env: { ELECTRON_RUN_AS_NODE: '1', PATH: `/usr/bin:/bin:${process.env.PATH}`, SystemRoot: process.env.SystemRoot },
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
    windowsHide: true,
  });
  const forget = (): void => {
    if (reaper === child) reaper = undefined;
  };
  child.on('error', forget).on('exit', forget).unref();
  (child.stdin as Socket | undefined)?.on('error', forget).unref();
  return child;
}

function retire(): void {
  reaper?.stdin?.end();
  reaper = undefined;
}

/** Call it before a program starts, so that the program is never unwatched for longer than one write. */
export function readyReaper(): void {
  clearTimeout(retirement);
  if (families.size === 0) retirement = setTimeout(retire, LINGER_MS).unref();
  reaper ??= startReaper();
  reaper.stdin?.write(`${JSON.stringify([...families])}\n`);
}

/** Has the family ended if this process dies, until the returned function is called. */
export function watchOver(family: Family): () => void {
  families.add(family);
  readyReaper();
  return () => {
    if (families.delete(family)) readyReaper();
  };
}
