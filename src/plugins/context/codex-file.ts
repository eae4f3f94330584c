// Codex's agent definitions, which are TOML, read as if they had a header.
import { parse, TomlError } from 'smol-toml';
import { isTooDeep, TOO_DEEP } from '../../protocol/nesting';
import { Unreadable } from './files';
import { type Header, MOST_HEADER_CHARS, plainKey, textOf } from './header';

function tableIn(text: string): Record<string, unknown> {
  try {
    return parse(text);
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    throw new Unreadable(`${error.message.split('\n')[0]}.`, error.line);
  }
}

/** The first line that starts with each word. */
function linesByKey(text: string): Map<string, number> {
  const starts = text.split('\n').map((line, index) => [/^[\s["']*([\w-]*)/.exec(line)?.[1] ?? '', index + 1] as const);
  return new Map(starts.reverse());
}

function holdsMode(value: unknown): boolean {
  return typeof value === 'object' && value !== null && ('sandbox_mode' in value || Object.values(value).some(holdsMode));
}

export function parseCodex(text: string): Header {
  const table = tableIn(text);
  if (isTooDeep(table)) throw new Unreadable(`It ${TOO_DEEP}.`);
  const lines = linesByKey(text);
  const fields = new Map(Object.entries(table).map(([key, value]) => [plainKey(key), { key, value, line: lines.get(key) ?? 1 }]));
  const body = textOf(fields.get('developerinstructions'));
  if (!body) throw new Unreadable('It needs "developer_instructions", above any [table].');
  if (text.length - body.length > MOST_HEADER_CHARS)
    throw new Unreadable(`Apart from "developer_instructions", it is over ${MOST_HEADER_CHARS} characters.`);
  fields.delete('developerinstructions');
  if (!fields.has('sandboxmode') && holdsMode(table))
    throw new Unreadable('"sandbox_mode" must be above any [table].', lines.get('sandbox_mode') ?? 1);
  return { fields, body };
}
