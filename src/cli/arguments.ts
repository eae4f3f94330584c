import { parseArgs } from 'node:util';
import type { SettingsInput } from '../protocol/settings';
import { messageOf } from '../protocol/text';

export const USAGE = `Usage:
  shoal run [--continue] [--set key=value]... [--json] ["prompt"]
  shoal acp [--set key=value]...      serve the Agent Client Protocol on stdio
  shoal doctor [--set key=value]...   check the model server

  --continue   go on with this folder's latest conversation; with no prompt, resume what was cut short
  --set        a setting, as JSON or a plain string, such as --set limits.cost=2
  --json       print events, one a line, in place of the answer

SHOAL_BASE_URL, SHOAL_API_KEY and SHOAL_MODEL name the default model, and SHOAL_HOME the data folder.
`;

export class UsageError extends Error {}

export interface Command {
  name: 'run' | 'acp' | 'doctor' | 'help';
  settings: SettingsInput[];
  prompt?: string;
  continues: boolean;
  json: boolean;
}

const OPTIONS = {
  continue: { type: 'boolean', default: false },
  json: { type: 'boolean', default: false },
  help: { type: 'boolean', short: 'h', default: false },
  set: { type: 'string', multiple: true },
} as const;

function setting(pair: string): SettingsInput {
  const at = pair.indexOf('=');
  if (at < 1) throw new UsageError(`--set takes key=value, not "${pair}".`);
  const [key, text] = [pair.slice(0, at), pair.slice(at + 1)];
  try {
    return { [key]: JSON.parse(text) as unknown };
  } catch {
    return { [key]: text };
  }
}

function parse(args: string[]): ReturnType<typeof parseArgs<{ options: typeof OPTIONS; allowPositionals: true }>> {
  try {
    return parseArgs({ args, options: OPTIONS, allowPositionals: true });
  } catch (error) {
    throw new UsageError(messageOf(error));
  }
}

export function parseCommand(args: string[]): Command {
  const { values, positionals } = parse(args);
  const [name, ...words] = positionals;
  const command = { settings: (values.set ?? []).map(setting), continues: values.continue, json: values.json };
  if (values.help || name === 'help') return { ...command, name: 'help' };
  if (name === 'acp' || name === 'doctor') {
    if (words.length > 0 || values.continue || values.json) throw new UsageError(`shoal ${name} takes only --set.`);
    return { ...command, name };
  }
  if (name !== 'run') throw new UsageError(name === undefined ? 'Name a command.' : `There is no command "${name}".`);
  const prompt = words.join(' ').trim() || undefined;
  if (prompt === undefined && !values.continue) throw new UsageError('Give a prompt, or --continue.');
  return { ...command, name, prompt };
}
