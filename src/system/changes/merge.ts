import { isAscii, isUtf8 } from 'node:buffer';
import { setImmediate as breathe } from 'node:timers/promises';
import { type Content, sameContent } from '../files/content';
import { lineEndingOf, withLineEnding } from '../files/line-endings';
import { decode } from '../files/text';
import { mergeLines } from './diff';

/** One character for each byte, so that lines merge in any encoding and no byte changes. */
const raw = ({ bytes }: Content): string => bytes.toString('latin1');

/** A checkout or an editor may have converted the line endings, which is no change of any line. */
function withEndingsOf(ours: Content | null, base: Content | null): (content: Content | null) => Content | null {
  const plain = (content: Content | null): content is Content => !!content?.bytes.includes('\n') && !content.bytes.includes(0);
  if (!plain(ours) || !plain(base) || sameContent(ours, base)) return (content) => content;
  const ending = lineEndingOf(raw(ours));
  if (ending === lineEndingOf(raw(base))) return (content) => content;
  // In a file of mixed endings, a few new lines tip the balance with nothing converted.
  const lines = new Set(raw(ours).split('\n'));
  const stillThere = (text: string): number => text.split('\n').filter((line) => lines.has(line)).length;
  if (stillThere(withLineEnding(raw(base), ending)) < stillThere(raw(base))) return (content) => content;
  return (content) =>
    plain(content) ? { ...content, bytes: Buffer.from(withLineEnding(raw(content), ending), 'latin1') } : content;
}

/** Bit by bit, so that making a private file executable leaves it private. */
function mergeMode(ours: number | undefined, base: number | undefined, theirs: number | undefined): number | undefined {
  if (base === theirs || theirs === undefined) return ours;
  return ours === undefined || base === undefined ? theirs : ours ^ ((base ^ theirs) & (ours ^ theirs));
}

/** Lines that were saved in different encodings would garble one file, and so would a line in front of the BOM. */
function isGarbled(merged: Buffer, ours: Buffer, theirs: Buffer): boolean {
  const strayBom = (bytes: Buffer): boolean => bytes.includes('\n\uFEFF');
  const mixed = !isUtf8(merged) && [ours, theirs].some((each) => isUtf8(each) && !isAscii(each));
  return mixed || (strayBom(merged) && !strayBom(ours) && !strayBom(theirs));
}

async function isText({ bytes, link }: Content): Promise<boolean> {
  return !link && (!bytes.includes(0) || (await decode(bytes)) !== undefined);
}

/** Makes the change from `from` to `to` in a file that now holds `ours`. Undefined on a conflict. */
export async function mergeContent(
  ours: Content | null,
  from: Content | null,
  to: Content | null,
): Promise<Content | null | undefined> {
  const convert = withEndingsOf(ours, from);
  const [base, theirs] = [convert(from), convert(to)];
  if (sameContent(ours, base) && !(ours && theirs)) return theirs;
  if (!ours || !theirs) return ours === theirs ? null : undefined;
  const mode = mergeMode(ours.mode, base?.mode, theirs.mode);
  if (sameContent(ours, base) || sameContent(ours, theirs)) return { ...theirs, mode };
  if (sameContent(theirs, base)) return { ...ours, mode };
  if (!base || (await Promise.all([base, ours, theirs].map(isText))).includes(false)) return undefined;
  // Loading and merging a large file each take a while, and the extension host is shared.
  await breathe();
  const merged = mergeLines(raw(base), raw(ours), raw(theirs));
  const bytes = merged === undefined ? undefined : Buffer.from(merged, 'latin1');
  return bytes && !isGarbled(bytes, ours.bytes, theirs.bytes) ? { bytes, mode } : undefined;
}
