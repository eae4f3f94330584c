import type { IncomingMessage } from 'node:http';
import { createParser } from 'eventsource-parser';
import { ModelError, MOST_REPLY_MB, Oversized } from '../../core/model';
import { parseJson } from '../../protocol/json';
import { oneLine } from '../../protocol/text';
import { Complaint } from './failure';

/** Each token of the longest reply may come in an event of 300 bytes. */
const MOST_STREAM_MB = 256;
const LINGER_MS = 1000;

export interface EventListener {
  event(json: object): void;
  keepAlive(): void;
  /** Every event that has arrived so far has been passed on. */
  caughtUp(): void;
}

/** Passes on each event's JSON, until `[DONE]` or the end of the body. Rejects with what the listener throws. */
export function readEvents(message: IncomingMessage, listener: EventListener): Promise<void> {
  return new Promise((resolve, reject) => {
    const decoder = new TextDecoder();
    let over = false;
    let received = 0;
    /** The body, for as long as it has shown no event: some servers answer 200 with plain JSON, or with a web page. */
    let plain: string | undefined = '';
    const guarded = (work: () => void) => (): void => {
      try {
        work();
      } catch (error) {
        over = true;
        message.destroy();
        reject(error as Error);
      }
    };
    const finish = (): void => {
      over = true;
      resolve();
      // The connection can be used again once the body has ended, which a server may never do.
      if (!message.complete) setTimeout(() => message.complete || message.destroy(), LINGER_MS).unref();
    };
    const parser = createParser({
      maxBufferSize: MOST_REPLY_MB * 1e6,
      onComment: () => listener.keepAlive(),
      onError({ type, field, value = '' }) {
        if (over) return;
        if (type === 'max-buffer-size-exceeded') throw new Oversized('an event');
        if (field === 'error') throw new Complaint(parseJson(value) ?? value);
      },
      onEvent({ event, data }) {
        plain = undefined;
        if (over) return;
        if (data.startsWith('[DONE]')) return finish();
        const json = parseJson(data);
        if (event === 'error') throw new Complaint(json ?? data);
        if (json && typeof json === 'object') return listener.event(json);
        // Going on after a lost event could leave a hole in a file that is being written.
        if (json === undefined && data.trim() && event !== 'ping')
          throw new ModelError('transient', `The server sent an event that is not JSON: ${oneLine(data, 80)}`);
      },
    });
    // Unlike 'data', which comes for each HTTP chunk, this takes all that has arrived in one piece.
    const read = (): void => {
      for (let bytes; (bytes = message.read() as Buffer | null);) {
        if (over) continue;
        if ((received += bytes.length) > MOST_STREAM_MB * 1e6) throw new Oversized('a stream', MOST_STREAM_MB);
        const text = decoder.decode(bytes, { stream: true });
        if (plain !== undefined && received <= MOST_REPLY_MB * 1e6) plain += text;
        parser.feed(text);
        listener.caughtUp();
      }
    };
    const end = (): void => {
      if (over) return;
      // The last event may lack its blank line.
      parser.feed('\n\n');
      const json = plain === undefined ? undefined : parseJson(plain);
      if (json && typeof json === 'object') listener.event(Array.isArray(json) ? { error: json } : json);
      else if (plain?.trimStart().startsWith('<')) throw new Complaint('unexpected endpoint: it sent a web page');
      finish();
    };
    message.on('readable', guarded(read)).on('end', guarded(end)).on('error', reject);
  });
}
