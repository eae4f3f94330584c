import { isUtf8 } from 'node:buffer';
import { readFile } from 'node:fs/promises';
import { withLineEnding } from './line-endings';

export interface Decoded {
  /** Without the BOM, and with its line endings as they are. */
  text: string;
  /** A name that iconv-lite knows. */
  encoding: string;
  bom: boolean;
}

const BOM = '\uFEFF';

export const plainText = (text: string): Decoded => ({ text, encoding: 'utf-8', bom: false });

/** Undefined for binary data. The encoding is detected unless it is `known`. */
export async function decode(bytes: Buffer, known?: string): Promise<Decoded | undefined> {
  const plain = known ? known === 'utf-8' : isUtf8(bytes) && !bytes.includes(0);
  const { text, encoding } = plain ? plainText(bytes.toString()) : (await import('./legacy-text')).decodeLegacy(bytes, known);
  if (encoding === undefined) return undefined;
  const bom = text.startsWith(BOM);
  return { text: bom ? text.slice(1) : text, encoding, bom };
}

/** Undefined when the encoding lacks one of the characters. */
export async function encode({ text, encoding, bom }: Decoded): Promise<Buffer | undefined> {
  const whole = bom ? BOM + text : text;
  return encoding === 'utf-8' ? Buffer.from(whole) : (await import('./legacy-text')).encodeLegacy(whole, encoding);
}

/** A user's text file, whatever its BOM or encoding. Line endings become LF. */
export async function readText(path: string): Promise<string> {
  const decoded = await decode(await readFile(path));
  if (!decoded) throw new Error(`${path} is not a text file.`);
  return withLineEnding(decoded.text, '\n');
}
