import { existsSync } from 'node:fs';
import type { Host } from '../../core/host';
import { messageOf, oneLine } from '../../protocol/text';
import { findSystemProgram, runProgram, scrubbedEnv } from '../processes';
import { bubblewrapArgs } from './bubblewrap';
import type { Plan } from './plan';
import { SANDBOX_EXEC, seatbeltArgs } from './seatbelt';

export interface Sandbox {
  /** What goes before a command's own words. */
  prefix(plan: Plan): Promise<string[]>;
}

export interface NoSandbox {
  /** Why, and what the user can do about it. */
  missing: string;
  /** Tells the user, the first time. */
  announce(): void;
}

const TRIAL_TIMEOUT_MS = 10_000;
const TRIAL: Plan = { cwd: '/', network: false, mounts: [], needed: [], tmp: '/tmp' };

async function candidate(host: Host): Promise<Sandbox> {
  if (process.platform === 'darwin' && existsSync(SANDBOX_EXEC)) {
    return { prefix: (plan) => Promise.resolve([SANDBOX_EXEC, ...seatbeltArgs(plan)]) };
  }
  if (process.platform !== 'linux')
    throw new Error('Shoal has none for this system. On Windows, open the folder in WSL to get one.');
  const bwrap = await findSystemProgram('bwrap', host);
  if (!bwrap) throw new Error('bubblewrap is not installed. Install the package "bubblewrap", then restart Shoal.');
  return { prefix: async (plan) => [bwrap, ...(await bubblewrapArgs(plan))] };
}

/** Containers and AppArmor often leave a sandbox installed and unable to start. */
async function tryOut(sandbox: Sandbox, host: Host): Promise<Sandbox> {
  const [command = '', ...args] = await sandbox.prefix(TRIAL);
  const { code, errors } = await runProgram(command, [...args, '/bin/sh', '-c', ':'], {
    cwd: '/',
    env: scrubbedEnv(host.env),
    tidy: true,
    signal: AbortSignal.timeout(TRIAL_TIMEOUT_MS),
  });
  if (code === 0) return sandbox;
  const cause = process.platform === 'linux' ? ' The system must allow it to create user namespaces.' : '';
  throw new Error(`${command} cannot start (${oneLine(errors, 200) || `exit code ${code}`}).${cause}`);
}

function without(host: Host, missing: string): NoSandbox {
  let announced = false;
  return {
    missing,
    announce() {
      if (!announced) host.warn(`No sandbox works here, so all but a few harmless commands need approval: ${missing}`);
      announced = true;
    },
  };
}

const found = new WeakMap<Host, Promise<Sandbox | NoSandbox>>();

/** The answer never changes, so that what the gate allowed because of the sandbox always runs in it. */
export function findSandbox(host: Host): Promise<Sandbox | NoSandbox> {
  const sandbox =
    found.get(host) ??
    candidate(host)
      .then((each) => tryOut(each, host))
      .catch((error: unknown) => without(host, messageOf(error)));
  found.set(host, sandbox);
  return sandbox;
}
