// Every encoding but UTF-8. The libraries are heavy, so this loads only for a file that needs it.
import iconv from 'iconv-lite';
import { detect } from 'jschardet';

const BOMS = { efbbbf: 'utf-8', fffe: 'utf-16le', feff: 'utf-16be' };
const COMMON = ['utf-16-le', 'utf-16-be', 'GB18030', 'CP932', 'Windows-1252'];
/** A word or two in a common encoding is often taken for one of these, so they need more evidence. */
const RARER = ['Big5', 'EUC-JP', 'CP949', 'Windows-1251'];
const EVIDENCE_BYTES = 32;
const SAMPLE_BYTES = 65_536;

const isTelling = (byte: number): boolean => byte === 0 || byte > 127;

function encodingOf(bytes: Buffer): string | undefined {
  const marked = Object.entries(BOMS).find(([bom]) => bytes.toString('hex', 0, 3).startsWith(bom));
  if (marked) return marked[1];
  // Source code can be plain ASCII for a long way. The start is even, which keeps UTF-16 in step.
  const start = Math.max(0, bytes.findIndex(isTelling) - 1024) & ~1;
  const sample = bytes.subarray(start, start + SAMPLE_BYTES);
  const detectEncodings = sample.filter(isTelling).length < EVIDENCE_BYTES ? COMMON : [...COMMON, ...RARER];
  return detect(sample, { detectEncodings }).encoding ?? undefined;
}

export function decodeLegacy(bytes: Buffer, encoding = encodingOf(bytes)): { text: string; encoding?: string } {
  if (!encoding || !iconv.encodingExists(encoding)) return { text: '' };
  const text = iconv.decode(bytes, encoding, { stripBOM: false });
  return text.includes('\0') ? { text: '' } : { text, encoding };
}

export function encodeLegacy(text: string, encoding: string): Buffer | undefined {
  const bytes = iconv.encode(text, encoding, { addBOM: false });
  return iconv.decode(bytes, encoding, { stripBOM: false }) === text
    ? Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length)
    : undefined;
}
