// Files of settings: JSON with comments, and the lines that its values are on.
import { createReadStream } from 'node:fs';
import { basename } from 'node:path';
import { buffer } from 'node:stream/consumers';
import {
  findNodeAtLocation,
  getNodeValue,
  type JSONPath,
  type ParseError,
  parseTree,
  printParseErrorCode,
  visit,
} from 'jsonc-parser';
import { MOST_LEVELS, TOO_DEEP } from '../../protocol/nesting';
import { textIn } from './text';

export const MOST_CONFIG_BYTES = 1_000_000;

interface Parsed {
  /** An empty object when there is an error. */
  json: unknown;
  error?: { code: string; line: number };
  /** Of a value, or of the nearest one around it. */
  lineOf(path: JSONPath): number;
}

export async function configText(bytes: Buffer, path: string): Promise<string> {
  if (bytes.length > MOST_CONFIG_BYTES) throw new Error(`${basename(path)} must be a file of at most 1 MB.`);
  return textIn(bytes, path);
}

/** Counts the bytes as they come, since a password manager may serve the file through a pipe. */
export async function readConfigFile(path: string): Promise<string> {
  return configText(await buffer(createReadStream(path, { end: MOST_CONFIG_BYTES })), path);
}

/** The parser recurses, so it has to be stopped on its way down. */
function refuseDeep(text: string): void {
  let depth = 0;
  const enter = (): void => {
    if (++depth > MOST_LEVELS) throw new Error(`It ${TOO_DEEP}.`);
  };
  const leave = (): void => void depth--;
  visit(text, { onObjectBegin: enter, onArrayBegin: enter, onObjectEnd: leave, onArrayEnd: leave });
}

export function parseJsonc(text: string): Parsed {
  refuseDeep(text);
  const errors: ParseError[] = [];
  const tree = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  const lines = new Uint32Array(text.length + 1);
  for (let at = 0, line = 1; at <= text.length; at++) lines[at] = text[at] === '\n' ? line++ : line;
  const lineOf = (path: JSONPath): number => {
    const node = tree && findNodeAtLocation(tree, path);
    return node || path.length === 0 ? (lines[node?.offset ?? 0] ?? 1) : lineOf(path.slice(0, -1));
  };
  const [first] = errors;
  const error = first && { code: printParseErrorCode(first.error), line: lines[first.offset] ?? 1 };
  return { json: tree && !error ? getNodeValue(tree) : {}, error, lineOf };
}
