// The header of a Markdown definition. Real ones are often not valid YAML, so each field is parsed by itself.
import stripAnsi from 'strip-ansi';
import { type Document, isScalar, parseDocument, visit } from 'yaml';
import { isTooDeep, TOO_DEEP } from '../../protocol/nesting';
import { Unreadable } from './files';

export interface Field {
  /** As it is written. */
  key: string;
  value: unknown;
  line: number;
}

export interface Header {
  /** By `plainKey`. */
  fields: Map<string, Field>;
  body: string;
}

export interface Vocabulary {
  /** Any other `word:` line after a description, in a header that is not YAML, is more of that description. */
  known: ReadonlySet<string>;
  /** Fields that limit rights. Where one may have been swallowed or is given twice, the file is unreadable. */
  limiting: { has(key: string): boolean };
}

interface Entry {
  key: string;
  line: number;
  lines: string[];
}

export const MOST_HEADER_CHARS = 50_000;
const FENCE = /^\s*-{3,}\s*$/;
/** Copilot often saves a file with the code fence in which it was shown it. */
const WRAPPED = /^(`{3,})[\w-]*\n(-{3}[^]*)\n\1\s*$/;
const KEY = /^["']?([A-Za-z][\w-]*)["']?\s*[:：]/;
/** However it is indented or punctuated, this looks like an attempt at a field. */
const STRAY_KEY = /^\W*([A-Za-z][\w -]{0,30})["']?\s*[:：=]/;

/** `maxTurns`, `max-turns` and `Max_Turns` are one key. */
export const plainKey = (key: string): string => key.toLowerCase().replace(/[-_ ]/g, '');

function repeatsKey(document: Document): boolean {
  let repeats = false;
  visit(document, {
    Map(_key, { items }) {
      repeats ||= new Set(items.map(({ key }) => (isScalar(key) ? key.value : key))).size < items.length;
    },
  });
  return repeats;
}

/** Undefined when it is not YAML. Every scalar stays text. */
function parseYaml(text: string): { value: unknown } | undefined {
  // The parser's own check of keys takes quadratic time.
  const document = parseDocument(text, { schema: 'failsafe', logLevel: 'error', uniqueKeys: false });
  if (document.errors.some(({ code }) => code === 'RESOURCE_EXHAUSTION')) throw new Unreadable(`The header ${TOO_DEEP}.`);
  if (document.errors.length + document.warnings.length > 0) return undefined;
  let value: unknown;
  try {
    if (repeatsKey(document)) return undefined;
    value = document.toJS();
  } catch {
    return undefined;
  }
  if (isTooDeep(value)) throw new Unreadable(`The header ${TOO_DEEP}.`);
  return { value };
}

function entriesIn(lines: string[], firstLine: number, { known, limiting }: Vocabulary): Entry[] {
  const isYaml = parseYaml(lines.join('\n')) !== undefined;
  const entries: Entry[] = [];
  const seen = new Set<string>();
  for (const [index, text] of lines.entries()) {
    const [start = '', key] = KEY.exec(text) ?? [];
    const last = entries.at(-1);
    const name = plainKey(key ?? '');
    const isField = limiting.has(name) || (known.has(name) && !seen.has(name));
    if (key && (isYaml || isField || plainKey(last?.key ?? '') !== 'description')) {
      entries.push({ key, line: firstLine + index, lines: [text.slice(start.length)] });
      seen.add(name);
    } else if (last) last.lines.push(text);
    else if (!/^\s*(#|$)/.test(text)) throw new Unreadable('Each line of the header must be "key: value".', firstLine + index);
  }
  return entries;
}

/** The first of these lines that looks like a limiting field. */
export function strayLimit(lines: string[], { limiting }: Vocabulary): number {
  return lines.findIndex((text) => !/^\s*#/.test(text) && limiting.has(plainKey(STRAY_KEY.exec(text)?.[1] ?? '')));
}

function valueOf({ key, line, lines }: Entry, vocabulary: Vocabulary): unknown {
  const [first = '', ...rest] = lines;
  const parsed = parseYaml(`value: ${lines.join('\n')}`)?.value as Record<string, unknown> | undefined;
  const value = parsed && Object.keys(parsed).length === 1 ? parsed.value : undefined;
  if (typeof value === 'object' && plainKey(key) !== 'description') return value;
  const stray = /^\s*[|>]/.test(first) && value !== undefined ? -1 : strayLimit(rest, vocabulary);
  if (stray >= 0) {
    const message = `This line reads as part of "${key}". To make it a field, write "key: value" with no indentation.`;
    throw new Unreadable(message, line + 1 + stray);
  }
  // In prose, # is a character and does not start a comment.
  const isProse = plainKey(key) === 'description' && !/^\s*["'|>]/.test(first) && /^\s*\S.*#/.test(first);
  return typeof value === 'string' && !isProse ? value.trim() : lines.join('\n').trim();
}

/** A rule inside a description ends the header early, and leaves the fields after it in the body. Examples in code do not count. */
function limitInBody(body: string[], isLost: (key: string) => boolean): number {
  const lastRule = body.findLastIndex((line) => FENCE.test(line));
  let inCode = false;
  return body.slice(0, lastRule + 1).findIndex((line) => {
    if (/^\s*(```|~~~)/.test(line)) inCode = !inCode;
    return !inCode && isLost(plainKey(/^([a-z][\w-]*):/.exec(line)?.[1] ?? ''));
  });
}

/** Undefined when the file has no header. Throws `Unreadable`. */
export function parseHeader(text: string, vocabulary: Vocabulary): Header | undefined {
  // Pasted text brings characters that cannot be seen, and would hide a key.
  const lines = stripAnsi(text)
    .replace(/[\u200B\uFEFF]/g, '')
    .replace(WRAPPED, '\n$2')
    .split('\n');
  const open = lines.findIndex((line) => line.trim() !== '');
  if (!FENCE.test(lines[open] ?? '')) return undefined;
  const margin = (line = ''): number => line.search(/\S/);
  const indent = margin(lines.find((line, index) => index > open && !/^\s*(#|$)/.test(line)));
  const close = lines.findIndex((line, index) => index > open && FENCE.test(line) && margin(line) <= indent);
  if (close < 0) throw new Unreadable('The header has no closing "---" line.', open + 1);
  const header = lines.slice(open + 1, close).map((line) =>
    line
      .slice(Math.min(indent, Math.max(0, margin(line))))
      .replace(/^\t+/, (tabs) => '  '.repeat(tabs.length))
      .replaceAll('\u00A0', ' '),
  );

  if (header.join('\n').length > MOST_HEADER_CHARS)
    throw new Unreadable(`The header is over ${MOST_HEADER_CHARS} characters. Move the prose below it.`, open + 1);

  const fields = new Map<string, Field>();
  for (const entry of entriesIn(header, open + 2, vocabulary)) {
    const { key, line } = entry;
    const value = valueOf(entry, vocabulary);
    if (!fields.has(plainKey(key))) fields.set(plainKey(key), { key, line, value });
    else if (vocabulary.limiting.has(plainKey(key))) throw new Unreadable(`"${key}" is given twice. Keep one.`, line);
  }
  const body = lines.slice(close + 1);
  const stray = limitInBody(body, (key) => vocabulary.limiting.has(key) && !fields.has(key));
  if (stray >= 0)
    throw new Unreadable(`This field comes after the "---" on line ${close + 1}, which ends the header.`, close + 2 + stray);
  return { fields, body: body.join('\n').trim() };
}

export function textOf(field: Field | undefined): string | undefined {
  return typeof field?.value === 'string' && field.value.trim() ? field.value.trim() : undefined;
}

/** Undefined for anything but a plain yes or no. */
export function flagOf(value: unknown): boolean | undefined {
  const word = typeof value === 'object' ? '' : String(value).trim().toLowerCase();
  return ['true', 'yes', 'on'].includes(word) ? true : ['false', 'no', 'off'].includes(word) ? false : undefined;
}
