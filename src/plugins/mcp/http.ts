import { SSEClientTransport } from '@modelcontextprotocol/sdk/client/sse.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import type { Definition } from '../../system/mcp/config';
import { MOST_MESSAGE_BYTES, type ServerTransport, TOO_LONG } from './transport';

/** The SDK would hold a message of any size. An event stream has one message for each blank line, and any other body is one. */
function bounded(response: Response, exceeded: () => void): Response {
  if (!response.body || (response.status >= 300 && response.status < 400)) return response;
  const isStream = response.headers.get('content-type')?.includes('text/event-stream');
  let bytes = 0;
  const meter = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      const endsEvent = isStream && /\n\r?\n|^\r?\n|\r\r/.test(Buffer.from(chunk).toString('latin1'));
      bytes = endsEvent ? 0 : bytes + chunk.length;
      if (bytes <= MOST_MESSAGE_BYTES) return controller.enqueue(chunk);
      controller.error(new Error(TOO_LONG));
      exceeded();
    },
  });
  return new Response(response.body.pipeThrough(meter), response);
}

export function httpTransport({ type, url = '', headers }: Definition): ServerTransport {
  if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) throw new Error('Its "url" must start with http:// or https://.');
  const exceeded = (): void => {
    transport.ending = TOO_LONG;
    // A call would otherwise wait out its timeout. The SDK first has to see the stream fail, or a start would too.
    setImmediate(() => void transport.close());
  };
  const transport: ServerTransport = new (type === 'sse' ? SSEClientTransport : StreamableHTTPClientTransport)(new URL(url), {
    requestInit: { headers },
    fetch: async (address, init) => bounded(await fetch(address, init), exceeded),
  });
  return transport;
}
