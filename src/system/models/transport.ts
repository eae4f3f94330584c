// The `fetch` that the openai client is given. It runs on node:http, which is several times cheaper than the built-in one.
import http from 'node:http';
import { onAbort } from '../../core/abort';
import { MOST_REPLY_MB } from '../../core/model';

/** The part of a `Response` that the client reads. */
export interface WireResponse {
  ok: boolean;
  status: number;
  headers: { get(name: string): string | null };
  message: http.IncomingMessage;
  text(): Promise<string>;
}

export interface WireInit {
  method: string;
  /** These two pass the client by as fetch options: it would wrap `body` in a stream, and `signal` in another. */
  pieces: Buffer[];
  cancel: AbortSignal;
}

/** `timeout` closes only idle sockets. On one that is in use it is an event, to which nothing listens. */
const POOL = { keepAlive: true, maxFreeSockets: 256, timeout: 30_000 };
const LOOPBACK = /^(localhost|127\.[\d.]+|\[::1\])$/;

/** One for each protocol and proxy in the process, so that a new key or harness leaves no sockets behind. */
const pools = new Map<string, Promise<http.Agent>>();

async function createPool(secure: boolean, proxy: string): Promise<http.Agent> {
  if (!proxy) return new (secure ? (await import('node:https')).default : http).Agent(POOL);
  return secure
    ? new (await import('https-proxy-agent')).HttpsProxyAgent(proxy, POOL)
    : new (await import('http-proxy-agent')).HttpProxyAgent(proxy, POOL);
}

async function poolFor({ protocol, hostname, href }: URL, readsProxyVariables: boolean): Promise<http.Agent> {
  const proxy = readsProxyVariables && !LOOPBACK.test(hostname) ? (await import('proxy-from-env')).getProxyForUrl(href) : '';
  const pool = pools.get(protocol + proxy) ?? createPool(protocol === 'https:', proxy);
  pools.set(protocol + proxy, pool);
  return pool;
}

/** An error page or a list of models. What is past the limit is dropped. */
async function text(message: http.IncomingMessage): Promise<string> {
  let body = '';
  for await (const piece of message.setEncoding('utf8')) if ((body += piece as string).length > MOST_REPLY_MB * 1e6) break;
  return body;
}

function wrap(message: http.IncomingMessage): WireResponse {
  const status = message.statusCode ?? 0;
  return {
    ok: status >= 200 && status < 300,
    status,
    headers: { get: (name) => message.headers[name]?.toString() ?? null },
    message,
    text: () => text(message),
  };
}

/**
 * Only `key` and fixed headers are sent, whatever the client made of OPENAI_* variables, and no redirect is followed.
 * In the editor, VS Code applies its proxy and certificate settings by patching `request`, so that is looked up at each call.
 */
export async function createTransport(
  baseUrl: string,
  key: string | undefined,
  readsProxyVariables: boolean,
): Promise<(url: string, init: WireInit) => Promise<WireResponse>> {
  const base = new URL(baseUrl);
  const protocol = base.protocol === 'https:' ? (await import('node:https')).default : http;
  const agent = await poolFor(base, readsProxyVariables);
  const headers = { 'content-type': 'application/json', 'user-agent': 'shoal', ...(key && { authorization: `Bearer ${key}` }) };

  const send = (url: string, init: WireInit): Promise<WireResponse> =>
    new Promise((resolve, reject) => {
      let answered = false;
      const request = protocol.request(url, { method: init.method, headers, agent }, (message) => {
        answered = true;
        resolve(wrap(message));
      });
      request.on('error', (error: NodeJS.ErrnoException) => {
        // The server closed an idle connection just as it was taken up again.
        const stale = request.reusedSocket && !answered && (error.code === 'ECONNRESET' || error.code === 'EPIPE');
        if (stale && !init.cancel.aborted) resolve(send(url, init));
        else reject(error);
      });
      if (init.pieces.length > 0)
        request.setHeader(
          'content-length',
          init.pieces.reduce((sum, { length }) => sum + length, 0),
        );
      for (const piece of init.pieces) request.write(piece);
      request.end();
      // An error given here would go uncaught if the reply had just ended, since its socket then has no listener.
      const undo = onAbort(init.cancel, () => request.destroy());
      request.once('close', undo);
    });
  return send;
}
