import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Host } from '../core/host';
import { oneLine } from '../protocol/text';
import { CLAUDE_SDK } from './claude-sdk';
import { findSystemProgram, runProgram, scrubbedEnv } from './processes';

/** The version that the backend tests run. */
const VERSION = '0.3.358';
/** The SDK needs no other package, and its optional one is a whole Claude Code. */
const ALONE = ['--omit=optional', '--legacy-peer-deps', '--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error'];
/** An .npmrc takes the token of a private registry from these. */
const NPMS_OWN = /^(npm_|NODE_AUTH_TOKEN$)/i;
const BY_HAND = `put the package ${CLAUDE_SDK} in a folder yourself, and give that in the setting backends.claude-code.sdk.`;

async function install(cwd: string, host: Pick<Host, 'env' | 'roots'>, signal: AbortSignal): Promise<void> {
  const command = await findSystemProgram('npm', host);
  if (!command) throw new Error(`npm was not found. Install Node.js and restart the editor, or ${BY_HAND}`);
  const env = {
    ...scrubbedEnv(host.env),
    ...Object.fromEntries(Object.entries(host.env).filter(([name]) => NPMS_OWN.test(name))),
  };
  const args = ['install', '--prefix', cwd, ...ALONE, `${CLAUDE_SDK}@${VERSION}`];
  const { code, errors } = await runProgram(command, args, { cwd, env, signal });
  if (code !== 0) throw new Error(`npm failed (${oneLine(errors, 300)}). Try again, or ${BY_HAND}`);
}

/** Puts the SDK in a folder of its own below `storage`, whole or not at all, and returns that folder. */
export async function downloadClaudeSdk(
  storage: string,
  host: Pick<Host, 'env' | 'roots'>,
  signal: AbortSignal,
): Promise<string> {
  const folder = join(storage, `claude-agent-sdk-${VERSION}`);
  if (existsSync(join(folder, 'sdk.mjs'))) return folder;
  await mkdir(storage, { recursive: true });
  const staging = await mkdtemp(`${folder}-`);
  try {
    await install(staging, host, signal);
    await rm(folder, { recursive: true, force: true });
    await rename(join(staging, 'node_modules', CLAUDE_SDK), folder);
    return folder;
  } finally {
    await rm(staging, { recursive: true, force: true });
  }
}
