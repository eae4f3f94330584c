import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { ParseError } from 'jsonc-parser';
import type { Host } from '../core/host';
import { SettingsError, type SettingsInput } from '../protocol/settings';
import { readText } from '../system/files/text';
import { defaultDataDir } from '../system/harness';

/** `settings.json` in the data folder, which may have comments. A repository has no say in the CLI's settings. */
export async function storedSettings(env: Host['env']): Promise<SettingsInput> {
  const path = join(defaultDataDir(env), 'settings.json');
  if (!existsSync(path)) return {};
  const { parse, printParseErrorCode } = await import('jsonc-parser');
  const text = await readText(path);
  const errors: ParseError[] = [];
  const settings: unknown = parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true }) ?? {};
  const [error] = errors;
  if (error)
    throw new SettingsError(
      `${path}:${text.slice(0, error.offset).split('\n').length} is not valid JSON (${printParseErrorCode(error.error)}).`,
    );
  if (typeof settings !== 'object' || Array.isArray(settings)) throw new SettingsError(`${path} must hold one JSON object.`);
  return settings as SettingsInput;
}
