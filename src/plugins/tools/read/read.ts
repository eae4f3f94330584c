import { isUtf8 } from 'node:buffer';
import { createReadStream, readFileSync, statSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { resultLimit } from '../../../core/results';
import type { AgentContext } from '../../../core/tool';
import { ifMissing } from '../../../system/errors';
import { isInside, shownPath } from '../../../system/files/paths';
import { pinned } from '../../../system/files/pinned';
import { binary, missing, requireFile } from '../../../system/files/problems';
import { noteSeen, stampOf, versionOf } from '../../../system/files/seen';
import { decode, type Decoded } from '../../../system/files/text';
import { judgedLocation } from '../../../system/policy/paths';
import { page, type Range } from './page';

/** Up to here, a read costs less than the trips to the thread pool would. */
const MOST_SYNC_BYTES = 128 * 1024;
const MOST_WHOLE_BYTES = 4 * 1024 * 1024;
const CHUNK_BYTES = 256 * 1024;
const FOOTER_CHARS = 300;

async function* stream(path: string, encoding: string, signal: AbortSignal): AsyncIterable<string> {
  const { default: iconv } = await import('iconv-lite');
  const decoder = iconv.getDecoder(encoding as Parameters<typeof iconv.getDecoder>[0]);
  for await (const chunk of createReadStream(path, { highWaterMark: CHUNK_BYTES, signal })) yield decoder.write(chunk as Buffer);
  yield decoder.end() ?? '';
}

async function decodeHead(path: string): Promise<Decoded | undefined> {
  const head = await buffer(createReadStream(path, { end: CHUNK_BYTES - 1 }));
  // Half a character at the cut would make UTF-8 look like something else.
  const whole = head.findLastIndex((byte, k) => k % 4 === 0 && (byte & 0xc0) !== 0x80);
  return decode(head.subarray(0, whole > 0 ? whole : head.length));
}

/** Says so where the page may not show what the file's author wrote. `bytes` are the whole file's, if those were read. */
function withDoubts(lines: string, { encoding, unsure }: Decoded, bytes?: Buffer): string {
  if (unsure && /\P{ASCII}/u.test(lines))
    return `${lines}\n[Not valid UTF-8. Shown as ${encoding}, a guess: if that looks wrong, convert the file with iconv.]`;
  if (!lines.includes('\uFFFD') || (bytes && isUtf8(bytes))) return lines;
  return `${lines}\n[\uFFFD stands where bytes are not valid ${encoding}.]`;
}

export async function read(ctx: AgentContext, path: string, range: Range): Promise<string> {
  const real = await judgedLocation(ctx, path);
  return pinned(real, (source) => readFrom(ctx, path, source, range)).catch((error: unknown) => {
    ifMissing(error);
    throw missing(shownPath(ctx.rights, path));
  });
}

async function readFrom(ctx: AgentContext, path: string, source: string, range: Range): Promise<string> {
  const { conversation, agent, host, rights, signal } = ctx;
  const shown = shownPath(rights, path);
  const room = resultLimit(conversation, agent) - FOOTER_CHARS;
  const stats = statSync(source);
  requireFile(stats, shown);
  // A command's output is shown whatever bytes it printed.
  if (isInside(rights.outputs, path)) return page(stream(source, 'utf-8', signal), range, room);

  const unsaved = host.editor?.unsavedText(path);
  if (unsaved === undefined && stats.size > MOST_WHOLE_BYTES) {
    const head = await decodeHead(source);
    if (!head) throw binary(shown);
    const lines = await page(stream(source, head.encoding, signal), range, room);
    noteSeen(ctx, path, stampOf(stats));
    return withDoubts(lines, head);
  }
  const onDisk = (): Buffer | Promise<Buffer> => (stats.size > MOST_SYNC_BYTES ? readFile(source) : readFileSync(source));
  const bytes = unsaved === undefined ? await onDisk() : Buffer.from(unsaved);
  const decoded = await decode(bytes);
  if (!decoded) throw binary(shown);
  const lines = await page([decoded.text], range, room);
  noteSeen(ctx, path, versionOf(decoded.text));
  return withDoubts(lines, decoded, bytes);
}
