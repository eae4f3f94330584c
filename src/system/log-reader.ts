import { createReadStream } from 'node:fs';
import { type Event, faultOf } from '../protocol/events';
import { parseJson } from '../protocol/json';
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
  const fault = faultOf(json);
  if (fault) throw new Error(fault);
  if (json?.seq !== seq) throw new Error(`event ${seq} is missing`);
  if ((seq === 1) !== (json.type === 'conversation')) throw new Error('a log has its header on the first line, and only there');
  return json as Event;
}

export interface Extent {
  /** Where each event starts, and then where the last one ends. */
  offsets: number[];
  /** Bytes follow the last whole group. */
  torn: boolean;
  /** The last event lacks its line break. */
  unterminated: boolean;
}

/**
 * Replays a log. What a crash left unfinished at the end is passed over: a torn line, or part of a group.
 * Damage anywhere else is an error, and the file is never changed.
 */
export async function readLog(path: string, replay: (event: Event) => void): Promise<Extent> {
  const offsets = [0];
  let group: Event[] = [];
  let parts: Buffer[] = [];
  let position = 0;
  let lineNumber = 0;
  let unterminated = false;
  const take = (line: string, end: number): void => {
    lineNumber++;
    // An editor may have added a BOM or blank lines; `trim` takes both off.
    const text = line.trim();
    if (!text) return;
    const event = parse(text, offsets.length);
    offsets.push(end);
    group.push(event);
    if (event.more) return;
    group.forEach((each) => replay(each));
    group = [];
  };
  try {
    for await (const chunk of createReadStream(path, { highWaterMark: CHUNK_BYTES }) as AsyncIterable<Buffer>) {
      let start = 0;
      for (let end; (end = chunk.indexOf(NEWLINE, start)) >= 0; start = end + 1) {
        const line = parts.length
          ? Buffer.concat([...parts, chunk.subarray(start, end)]).toString()
          : chunk.toString('utf8', start, end);
        parts = [];
        take(line, position + end + 1);
      }
      parts.push(chunk.subarray(start));
      position += chunk.length;
    }
    // It may also have dropped the last line break. No part of an event is JSON by itself.
    const rest = Buffer.concat(parts).toString().trim();
    if (parseJson(rest) !== undefined) {
      take(rest, position);
      unterminated = group.length === 0;
    }
  } catch (error) {
    if (error instanceof NewerFormat || lineNumber === 0) throw error;
    throw new Error(`${path} is damaged at line ${lineNumber}: ${messageOf(error)}. It has not been changed.`, { cause: error });
  }
  offsets.length -= group.length;
  if (offsets.length === 1) throw new Error(`${path} holds no conversation. It has not been changed.`);
  return { offsets, torn: position > (offsets.at(-1) ?? 0), unterminated };
}
