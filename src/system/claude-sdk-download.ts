// The SDK is one archive that needs no other package, so neither Node nor npm has to be installed.
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import type { Host } from '../core/host';
import { messageOf } from '../protocol/text';
import { CLAUDE_SDK } from './claude-sdk';
import { findProgram, scrubbedEnv, startProgram } from './processes';

/** The version that the backend tests run. */
const VERSION = '0.3.358';
const SHA512 = 'rvQrBEsWvsh0fBhu0v9gUTtub2UPiw6cJxkrclM8MZrSc9Xzh+7yd9aI1+330vPDDdxZpk65GYoGyCnWIMnKJQ==';
const DOWNLOAD_MS = 300_000;

async function download(env: Host['env'], signal: AbortSignal): Promise<Buffer> {
  const registry = (env.npm_config_registry ?? env.NPM_CONFIG_REGISTRY ?? '').replace(/\/+$/, '');
  const url = new URL(`${registry}/${CLAUDE_SDK}/-/claude-agent-sdk-${VERSION}.tgz`);
  try {
    const response = await fetch(url, { signal: AbortSignal.any([signal, AbortSignal.timeout(DOWNLOAD_MS)]) });
    if (!response.ok) throw new Error(`status ${response.status}`);
    const archive = Buffer.from(await response.arrayBuffer());
    if (createHash('sha512').update(archive).digest('base64') !== SHA512) throw new Error('the checksum is wrong');
    return archive;
  } catch (cause) {
    const advice = `Try again, or install ${CLAUDE_SDK} with npm and give its folder in the setting backends.claude-code.sdk.`;
    throw new Error(`The download from ${url.host} failed (${messageOf(cause)}). ${advice}`, { cause });
  }
}

async function unpack(archive: Buffer, cwd: string, env: Host['env']): Promise<void> {
  const command = (await findProgram('tar', env)) ?? 'tar';
  const tar = await startProgram(command, ['-xzf', '-'], { cwd, env: scrubbedEnv(env), tidy: true });
  tar.stdout.resume();
  tar.stdin.end(archive);
  const [complaint, { code }] = await Promise.all([text(tar.stderr), tar.exited]);
  if (code !== 0) throw new Error(`tar could not unpack it: ${complaint.trim()}`);
}

/** Puts the SDK in a folder of its own below `storage`, whole or not at all, and returns that folder. */
export async function downloadClaudeSdk(storage: string, env: Host['env'], signal: AbortSignal): Promise<string> {
  const folder = join(storage, `claude-agent-sdk-${VERSION}`);
  if (existsSync(join(folder, 'sdk.mjs'))) return folder;
  const archive = await download(env, signal);
  await mkdir(storage, { recursive: true });
  const staging = await mkdtemp(`${folder}-`);
  try {
    await unpack(archive, staging, env);
    await rm(folder, { recursive: true, force: true });
    await rename(join(staging, 'package'), folder);
    return folder;
  } finally {
    await rm(staging, { recursive: true, force: true });
  }
}
