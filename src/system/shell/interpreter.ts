import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Host } from '../../core/host';
import { findSystemProgram } from '../processes';
import { powerShell } from '../processes/table';

export interface Shell {
  kind: 'bash' | 'sh' | 'powershell';
  /** The words that run a command, inside the sandbox that `prefix` starts. */
  words(command: string, prefix: string[]): string[];
}

/**
 * Node gives a child sockets, on which `> /dev/stderr` fails, so `cat` puts a real pipe in between. One pipe for both
 * outputs also keeps their order. `cat` ignores SIGTERM so as to pass on the last words of a command that is being ended.
 */
const THROUGH_A_PIPE = `trap '' TERM; exec </dev/null > >(exec "$0") 2>&1; trap - TERM; exec "$@"`;

/** With no template, macOS's mktemp ignores TMPDIR and fails in the sandbox. A script then goes on in whatever folder it is in. */
const MKTEMP_IN_TMPDIR = `mktemp() { case "$*" in ''|-d) set -- "$@" "$TMPDIR/tmp.XXXXXXXXXX";; esac; command mktemp "$@"; }; export -f mktemp`;

/** Windows forbids scripts by default, and `npm` is one. */
const POWERSHELL_OPTIONS = ['-NoProfile', '-NonInteractive', '-ExecutionPolicy', 'RemoteSigned'];
const POWERSHELL_START = '[Console]::OutputEncoding = [Text.UTF8Encoding]::new($false); $ProgressPreference = "SilentlyContinue"';
const POWERSHELL_END = 'if (-not $?) { if ($LASTEXITCODE) { exit $LASTEXITCODE } else { exit 1 } }';

const plain = (kind: Shell['kind'], path: string): Shell => ({
  kind,
  words: (command, prefix) => [...prefix, path, '-c', command],
});

async function posixShell(host: Host): Promise<Shell> {
  const [bash = '/bin/bash', cat = '/bin/cat'] = await Promise.all(['bash', 'cat'].map((name) => findSystemProgram(name, host)));
  if (!existsSync(bash)) return plain('sh', '/bin/sh');
  const setUp = process.platform === 'darwin' ? `${MKTEMP_IN_TMPDIR}; ${THROUGH_A_PIPE}` : THROUGH_A_PIPE;
  // The outer bash is not confined: -p and --norc keep it from reading any file.
  return {
    kind: 'bash',
    words: (command, prefix) => [bash, '--norc', '-p', '-c', setUp, cat, ...prefix, bash, '-c', command, 'bash'],
  };
}

/** The `bash` on Windows' PATH is WSL's, which runs in another system. Git's is found by way of git. */
async function windowsShell(host: Host): Promise<Shell> {
  const git = await findSystemProgram('git', host);
  const bash = git && ['..', '../..'].map((up) => join(dirname(git), up, 'bin', 'bash.exe')).find((path) => existsSync(path));
  if (bash) return plain('bash', bash);
  const path = (await findSystemProgram('pwsh', host)) ?? powerShell();
  return {
    kind: 'powershell',
    words: (command) => [path, ...POWERSHELL_OPTIONS, '-Command', [POWERSHELL_START, command, POWERSHELL_END].join('\n')],
  };
}

const shells = new WeakMap<Host, Promise<Shell>>();

export function findShell(host: Host): Promise<Shell> {
  const shell = shells.get(host) ?? (process.platform === 'win32' ? windowsShell(host) : posixShell(host));
  shells.set(host, shell);
  return shell;
}
