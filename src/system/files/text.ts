import { isAscii, isUtf8 } from 'node:buffer';
import { readFile } from 'node:fs/promises';
import { withLineEnding } from './line-endings';

export interface Decoded {
  /** Without the BOM, and with its line endings as they are. */
  text: string;
  /** A name that iconv-lite knows. */
  encoding: string;
  bom: boolean;
  /** The bytes would fit other encodings as well. */
  unsure?: boolean;
}

const BOM = '\uFEFF';
const SAMPLE_BYTES = 128 * 1024;

const legacy = (): Promise<typeof import('./legacy-text')> => import('./legacy-text');

export const plainText = (text: string): Decoded => ({ text, encoding: 'utf-8', bom: false });

/** Detectors rule UTF-8 out at the first bad byte. Yet text in another encoding seldom forms more characters than errors. */
function isDamagedUtf8(text: string): boolean {
  const errors = text.split('\uFFFD').length - 1;
  const characters = text.replace(/[\p{ASCII}\uFFFD]+/gu, '').length;
  return !text.includes('\0') && (text.startsWith(BOM) || characters >= (errors > 1 ? 2 * errors : 1));
}

async function encodingOf(bytes: Buffer): Promise<Pick<Decoded, 'encoding' | 'unsure'> | undefined> {
  // Plain letters in UTF-16 are valid UTF-8 too.
  if (isUtf8(bytes) && !(bytes.includes(0) && isAscii(bytes))) return { encoding: 'utf-8' };
  // Source code can be plain ASCII for a long way. An even start keeps UTF-16 in step.
  const start = Math.max(0, bytes.findIndex((byte) => byte === 0 || byte > 127) - 8) & ~1;
  const sample = bytes.subarray(start, start + SAMPLE_BYTES);
  return isDamagedUtf8(sample.toString()) ? { encoding: 'utf-8' } : (await legacy()).detectEncoding(sample);
}

/** Undefined for binary data. The encoding is detected unless it is `known`. An invalid byte becomes U+FFFD. */
export async function decode(bytes: Buffer, known?: string): Promise<Decoded | undefined> {
  const found = known ? { encoding: known } : await encodingOf(bytes);
  if (!found) return undefined;
  const text = found.encoding === 'utf-8' ? bytes.toString() : (await legacy()).decodeLegacy(bytes, found.encoding);
  const bom = text.startsWith(BOM);
  return text.includes('\0') ? undefined : { ...found, text: bom ? text.slice(1) : text, bom };
}

/** Undefined when the encoding lacks one of the characters. */
export async function encode({ text, encoding, bom }: Decoded): Promise<Buffer | undefined> {
  const whole = bom ? BOM + text : text;
  return encoding === 'utf-8' ? Buffer.from(whole) : (await legacy()).encodeLegacy(whole, encoding);
}

/** A user's text file, whatever its BOM or encoding. Line endings become LF. */
export async function readText(path: string): Promise<string> {
  return textIn(await readFile(path), path);
}

/** The same for bytes that have been read from `path`. */
export async function textIn(bytes: Buffer, path: string): Promise<string> {
  const decoded = await decode(bytes);
  if (!decoded) throw new Error(`${path} is not a text file.`);
  return withLineEnding(decoded.text, '\n');
}
