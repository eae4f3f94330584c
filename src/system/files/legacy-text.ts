// Every encoding but UTF-8. The libraries are heavy, so this loads only for a file that needs it.
import iconv from 'iconv-lite';
import { chardet, detect } from 'jschardet';

/** A word or two is too little to tell by, and is then most likely in one of these. */
const COMMON = ['GB18030', 'CP932', 'Windows-1252'];

/** Undefined for binary data. */
export function detectEncoding(sample: Buffer): { encoding: string; unsure: boolean } | undefined {
  const best = detect(sample);
  const unsure = best.confidence < chardet.MINIMUM_THRESHOLD || !iconv.encodingExists(best.encoding ?? '');
  const { encoding } = unsure ? detect(sample, { detectEncodings: COMMON }) : best;
  if (!encoding) return undefined;
  // The name leaves the byte order to the BOM, and a write must keep it.
  const order = /^UTF-(16|32)$/.test(encoding) ? (sample[0] === 0xff ? 'LE' : 'BE') : '';
  return { encoding: encoding + order, unsure };
}

export function decodeLegacy(bytes: Buffer, encoding: string): string {
  return iconv.decode(bytes, encoding, { stripBOM: false });
}

export function encodeLegacy(text: string, encoding: string): Buffer | undefined {
  const bytes = Buffer.from(iconv.encode(text, encoding, { addBOM: false }));
  return decodeLegacy(bytes, encoding) === text ? bytes : undefined;
}
