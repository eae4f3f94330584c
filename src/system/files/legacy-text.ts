// Every encoding but UTF-8. The libraries are heavy, so this loads only for a file that needs it.
import { detect } from 'chardet';
import iconv from 'iconv-lite';

export function decodeLegacy(bytes: Buffer, known?: string): { text: string; encoding?: string } {
  const encoding = known ?? detect(bytes.subarray(0, 65_536));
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
