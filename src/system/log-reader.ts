import { createReadStream } from 'node:fs';
import { type Event, eventSchema } from '../protocol/events';
import { FORMAT } from '../protocol/state';
import { messageOf } from '../protocol/text';

const NEWLINE = 10;
/** Small enough that parsing one chunk does not stall the extension host. */
const CHUNK_BYTES = 256 * 1024;

class NewerFormat extends Error {}

function parse(line: string, seq: number): Event {
  const json = JSON.parse(line) as Partial<Event> | null;
  if (json?.type === 'conversation' && (json.format ?? 0) > FORMAT) {
    throw new NewerFormat(
      `This conversation has format ${json.format}, and this Shoal reads up to ${FORMAT}. Update Shoal to open it.`,
    );
  }
  const { error } = eventSchema.safeParse(json);
  if (error) throw new Error(error.issues.map(({ path, message }) => `${path.join('.')}: ${message}`).join('; '));
  if (json?.seq !== seq) throw new Error(`event ${seq} is missing`);
  if ((seq === 1) !== (json.type === 'conversation')) throw new Error('a log has its header on the first line, and only there');
  return json as Event;
}

/**
 * Replays a log, and returns where each event starts and the last one ends. What a crash left unfinished at the end is passed over:
 * a torn line, or part of a group. Damage anywhere else is an error, and the file is never changed.
 */
export async function readLog(path: string, replay: (event: Event) => void): Promise<{ offsets: number[]; torn: boolean }> {
  const offsets = [0];
  let group: Event[] = [];
  let parts: Buffer[] = [];
  let position = 0;
  let lineNumber = 0;
  try {
    for await (const chunk of createReadStream(path, { highWaterMark: CHUNK_BYTES }) as AsyncIterable<Buffer>) {
      let start = 0;
      for (let end; (end = chunk.indexOf(NEWLINE, start)) >= 0; start = end + 1) {
        const line = parts.length
          ? Buffer.concat([...parts, chunk.subarray(start, end)]).toString()
          : chunk.toString('utf8', start, end);
        parts = [];
        lineNumber++;
        // An editor may have added a BOM or blank lines; `trim` takes both off.
        const text = line.trim();
        if (!text) continue;
        const event = parse(text, offsets.length);
        offsets.push(position + end + 1);
        group.push(event);
        if (event.more) continue;
        group.forEach((each) => replay(each));
        group = [];
      }
      parts.push(chunk.subarray(start));
      position += chunk.length;
    }
  } catch (error) {
    if (error instanceof NewerFormat || lineNumber === 0) throw error;
    throw new Error(`${path} is damaged at line ${lineNumber}: ${messageOf(error)}. It has not been changed.`, { cause: error });
  }
  offsets.length -= group.length;
  if (offsets.length === 1) throw new Error(`${path} holds no conversation. It has not been changed.`);
  return { offsets, torn: position > (offsets.at(-1) ?? 0) };
}
