import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { Harness } from '../core/harness';
import type { Host } from '../core/host';
import type { Plugin } from '../core/plugin';
import type { Settings } from '../protocol/settings';
import { createPolicy } from './policy';
import { FileStorage } from './storage';

/** The same folder for the editor and the CLI, so that they share conversations and approvals. */
export function defaultDataDir(env: Host['env']): string {
  return env.SHOAL_HOME ? resolve(env.SHOAL_HOME) : join(homedir(), '.shoal');
}

/** A harness on the real disk, behind the real gate. */
export function assemble(host: Host, settings: Settings, builtins: Record<string, Plugin>): Harness {
  const harness = new Harness(host, settings, createPolicy(host), new FileStorage(host));
  for (const [name, plugin] of Object.entries(builtins)) harness.plugins.use(name, plugin, 'built-in');
  harness.plugins.update();
  return harness;
}
