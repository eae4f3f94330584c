// The machine's live processes, as each system lists them.
import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { readdir, readFile } from 'node:fs/promises';
import { uptime } from 'node:os';
import { join } from 'node:path';
import { setImmediate as breathe } from 'node:timers/promises';
import { promisify } from 'node:util';

export interface Entry {
  pid: number;
  parent: number;
  /** Its session on Linux, its process group on macOS, and on Windows its parent, which is remembered after its death. */
  leader: number;
  /** In seconds, by the system's own clock, where that is known. */
  started?: number;
  /** Text that holds its environment, where that can be read. */
  environment: string;
}

/** USER_HZ, which Linux fixes at 100 for all that it tells programs. */
const TICKS_PER_SECOND = 100;
const FILE_TIMES_PER_SECOND = 1e7;
const READS_PER_BREATH = 100;

async function lines(command: string, args: string[]): Promise<string[]> {
  const { stdout } = await promisify(execFile)(command, args, { maxBuffer: 2 ** 28, windowsHide: true });
  return stdout.split('\n').filter((line) => line.trim());
}

function procEntry(pid: number): Entry | undefined {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, 'latin1');
    // The name before these fields can hold spaces and brackets.
    const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    if (fields[0] === 'Z') return undefined;
    return {
      pid,
      parent: Number(fields[1]),
      leader: Number(fields[3]),
      started: Number(fields[19]) / TICKS_PER_SECOND,
      environment: '',
    };
  } catch {
    return undefined;
  }
}

async function linux(since: number): Promise<Entry[]> {
  const entries: Entry[] = [];
  for (const [k, pid] of (await readdir('/proc')).map(Number).filter(Boolean).entries()) {
    if (k % READS_PER_BREATH === READS_PER_BREATH - 1) await breathe();
    const entry = procEntry(pid);
    if (entry && (entry.started ?? 0) >= since) entries.push(entry);
  }
  const environmentOf = (pid: number): Promise<string> => readFile(`/proc/${pid}/environ`, 'latin1').catch(() => '');
  return Promise.all(entries.map(async (entry) => ({ ...entry, environment: await environmentOf(entry.pid) })));
}

async function bsd(): Promise<Entry[]> {
  const withEnvironment = process.platform === 'darwin' ? '-E' : '-e';
  return (await lines('/bin/ps', ['-axww', withEnvironment, '-o', 'pid=,ppid=,pgid=,stat=,command='])).flatMap((line) => {
    const [pid, parent, group, state] = line.trim().split(/\s+/, 4);
    return state?.startsWith('Z') ? [] : [{ pid: Number(pid), parent: Number(parent), leader: Number(group), environment: line }];
  });
}

export function powerShell(): string {
  return join(process.env.SystemRoot ?? 'C:\\Windows', 'System32', 'WindowsPowerShell', 'v1.0', 'powershell.exe');
}

async function windows(since: number): Promise<Entry[]> {
  const script = `$list = Get-CimInstance Win32_Process | Where-Object CreationDate; $now = (Get-Date).ToFileTime()
    $list | ForEach-Object { '{0} {1} {2} {3}' -f $_.ProcessId, $_.ParentProcessId, $_.CreationDate.ToFileTime(), $now }`;
  const rows = await lines(powerShell(), ['-NoProfile', '-NonInteractive', '-Command', script]);
  const oldest = uptime() - since;
  return rows.flatMap((row) => {
    const [pid = 0, parent = 0, created = 0, now = 0] = row.trim().split(' ').map(Number);
    const started = created / FILE_TIMES_PER_SECOND;
    return now / FILE_TIMES_PER_SECOND - started <= oldest ? [{ pid, parent, leader: parent, started, environment: '' }] : [];
  });
}

/** It may leave out those that started before `since`, in seconds since boot. */
export function listProcesses(since: number): Promise<Entry[]> {
  return process.platform === 'linux' ? linux(since) : process.platform === 'win32' ? windows(since) : bsd();
}
