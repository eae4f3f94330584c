import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Host } from '../core/host';
import { SettingsError, type SettingsInput } from '../protocol/settings';
import { messageOf } from '../protocol/text';
import { defaultDataDir } from '../system/harness';

/** `settings.json` in the data folder, which may have comments. A repository has no say in the CLI's settings. */
export async function storedSettings(env: Host['env']): Promise<SettingsInput> {
  const path = join(defaultDataDir(env), 'settings.json');
  if (!existsSync(path)) return {};
  const { parseJsonc, readConfigFile } = await import('../system/files/jsonc');
  const { json: settings, error } = await readConfigFile(path)
    .then(parseJsonc)
    .catch((cause: unknown) => Promise.reject(new SettingsError(`${path} cannot be read. ${messageOf(cause)}`)));
  if (error) throw new SettingsError(`${path}:${error.line} is not valid JSON (${error.code}).`);
  if (typeof settings !== 'object' || Array.isArray(settings)) throw new SettingsError(`${path} must hold one JSON object.`);
  return (settings ?? {}) as SettingsInput;
}
