import type { IncomingMessage } from 'node:http';
import { createParser } from 'eventsource-parser';
import { ModelError } from '../../core/model';
import { oneLine } from '../../protocol/text';
import { parseJson } from './call-arguments';
import { Complaint } from './failure';

const MOST_PLAIN_CHARS = 8_000_000;
const LINGER_MS = 1000;

/** Passes on each event's JSON, until `[DONE]` or the end of the body. Rejects with what `onEvent` throws. */
export function readEvents(message: IncomingMessage, onEvent: (event: object) => void, onKeepAlive: () => void): Promise<void> {
  return new Promise((resolve, reject) => {
    let over = false;
    /** The body, for as long as it has shown no event: some servers answer 200 with plain JSON, or with a web page. */
    let plain: string | undefined = '';
    const guarded =
      <T>(work: (value: T) => void) =>
      (value: T): void => {
        try {
          if (!over) work(value);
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
      onComment: onKeepAlive,
      onError({ field, value = '' }) {
        if (field === 'error' && !over) throw new Complaint(parseJson(value) ?? value);
      },
      onEvent({ event, data }) {
        plain = undefined;
        if (over) return;
        if (data.startsWith('[DONE]')) return finish();
        const json = parseJson(data);
        if (event === 'error') throw new Complaint(json ?? data);
        if (json && typeof json === 'object') return onEvent(json);
        // Going on after a lost event could leave a hole in a file that is being written.
        if (json === undefined && data.trim() && event !== 'ping')
          throw new ModelError('transient', `The server sent an event that is not JSON: ${oneLine(data, 80)}`);
      },
    });
    const feed = (chunk: string): void => {
      if (plain !== undefined && plain.length < MOST_PLAIN_CHARS) plain += chunk;
      parser.feed(chunk);
    };
    const end = (): void => {
      // The last event may lack its blank line.
      parser.feed('\n\n');
      const json = plain === undefined ? undefined : parseJson(plain);
      if (json && typeof json === 'object') onEvent(Array.isArray(json) ? { error: json } : json);
      else if (plain?.trimStart().startsWith('<')) throw new Complaint('unexpected endpoint: it sent a web page');
      finish();
    };
    message.setEncoding('utf8').on('data', guarded(feed)).on('end', guarded(end)).on('error', reject);
  });
}
