import { EventEmitter, once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { anthropicMessages } from './anthropic-messages';
import { chatCompletions } from './chat-completions';
import { Ledger } from './ledger';
import { play } from './play';
import { fail, partOf, type Failure, type Pace, type Reply } from './reply';
import { ModelRequest } from './request';
import { responses } from './responses';
import { faultOf } from './rules';

export type Script = (request: ModelRequest) => Reply | Promise<Reply>;

export interface ModelOptions {
  /** The one key that it accepts; `null` accepts any, or none. */
  apiKey?: string | null;
  /** What `GET /models` lists. The first is the one that `env` names. */
  models?: string[];
  /** In tokens of four bytes. The requested output counts too. */
  contextWindow?: number;
  /** Requests in flight beyond this get a 429 with `Retry-After`. */
  concurrency?: number;
  retryAfterSeconds?: number;
  pace?: Partial<Pace>;
  /** `false` skips the checks on a request's body, which a benchmark cannot afford. */
  strict?: boolean;
  /** `false` keeps `requests` empty, for runs too long to hold in memory. */
  record?: boolean;
}

const API_KEY = 'sk-scripted-0123456789abcdef';
const INSTANT: Pace = { firstTokenMs: 0, charsPerSecond: Infinity, chunkChars: 40 };
const DIALECTS = Object.entries({
  '/chat/completions': chatCompletions,
  '/responses': responses,
  '/messages': anthropicMessages,
});

export class ScriptedModel {
  /** The requests that reached the script, in order of arrival. */
  readonly requests: ModelRequest[] = [];
  /** The requests that the server turned down itself, each with its `status` and `refusal`. */
  readonly refusals: ModelRequest[] = [];
  inFlight = 0;
  peakInFlight = 0;
  readonly #ledger = new Ledger();
  readonly #arrivals = new EventEmitter().setMaxListeners(0);
  readonly #scriptErrors: unknown[] = [];
  readonly #server = createServer({ keepAliveTimeout: 600_000 }, (incoming, response) => {
    const chunks: Buffer[] = [];
    incoming.on('data', (chunk) => chunks.push(chunk)).on('end', () => this.#route(incoming, Buffer.concat(chunks), response));
  });
  #port = 0;

  /** Both may be changed while it runs. */
  constructor(
    public script: Script,
    readonly options: ModelOptions,
  ) {}

  async listen() {
    await once(this.#server.listen({ host: '127.0.0.1', port: 0, backlog: 4096 }), 'listening');
    this.#port = (this.#server.address() as AddressInfo).port;
    return this;
  }

  /** Without a path, as Anthropic's clients want it. */
  get origin() {
    return `http://127.0.0.1:${this.#port}`;
  }

  get baseUrl() {
    return `${this.origin}/v1`;
  }

  get apiKey() {
    return this.options.apiKey ?? API_KEY;
  }

  /** The variables that point Shoal at this server. */
  get env() {
    return { SHOAL_BASE_URL: this.baseUrl, SHOAL_API_KEY: this.apiKey, SHOAL_MODEL: this.#models[0]! };
  }

  /** Everything billed so far. */
  get usage() {
    return { ...this.#ledger.total };
  }

  /** The requests of one agent. */
  from(tag: string) {
    return this.requests.filter((request) => request.tag === tag);
  }

  /** The first request, past or future, that has this tag or passes this test. */
  async waitFor(wanted: string | ((request: ModelRequest) => boolean)) {
    for (let index = 0; ; index++) {
      if (index === this.requests.length) await once(this.#arrivals, 'request');
      const request = this.requests[index]!;
      if (typeof wanted === 'string' ? request.tag === wanted : wanted(request)) return request;
    }
  }

  /** Stops the server, then rethrows the script's first error, so that an `expect` inside a script counts. */
  async close() {
    await new Promise((resolve) => this.#server.close(resolve).closeAllConnections());
    if (this.#scriptErrors.length > 0) throw this.#scriptErrors[0];
  }

  get #models() {
    return this.options.models ?? ['deepseek-flash', 'deepseek-v4-pro'];
  }

  #route(incoming: IncomingMessage, body: Buffer, response: ServerResponse) {
    const path = incoming.url!.split('?')[0]!;
    if (incoming.method === 'GET' && path.endsWith('/models')) {
      const data = this.#models.map((id) => ({ id, object: 'model', owned_by: 'scripted' }));
      return sendJson(response, this.#keyFailure(incoming) ?? fail(200, '', { body: { object: 'list', data } }));
    }
    const dialect = DIALECTS.find(([ending]) => path.endsWith(ending))?.[1];
    if (!dialect || incoming.method !== 'POST') return sendJson(response, fail(404, `No route for ${incoming.method} ${path}`));
    const request = new ModelRequest(dialect, path, incoming.headers, body);
    response.once('close', () => {
      if (response.writableEnded) request.endedAt = performance.now();
      else if (!request.endedAt) request.closedAt = performance.now();
      request.over.open();
    });
    const refusal = this.#keyFailure(incoming) ?? this.#bodyFailure(request) ?? this.#loadFailure();
    if (!refusal) return void this.#answer(request, response);
    this.refusals.push(Object.assign(request, { status: refusal.status, refusal: refusal.message }));
    sendJson(response, refusal);
  }

  #keyFailure({ headers }: IncomingMessage) {
    const key = String(headers['x-api-key'] ?? headers.authorization?.replace(/^Bearer /, '') ?? '');
    if (this.options.apiKey === null || key === this.apiKey) return;
    return fail(401, `Authentication Fails, Your api key: ****${key.slice(-4)} is invalid`, { type: 'authentication_error' });
  }

  #bodyFailure(request: ModelRequest) {
    const fault = this.options.strict === false ? undefined : faultOf(request, this.options.contextWindow);
    return fault ? fail(400, fault) : undefined;
  }

  #loadFailure() {
    const { concurrency = Infinity, retryAfterSeconds = 1 } = this.options;
    if (this.inFlight < concurrency) return;
    return fail(
      429,
      `Too many requests: you are over your concurrency limit of ${concurrency} based on your remaining balance.`,
      {
        headers: { 'retry-after': String(retryAfterSeconds) },
      },
    );
  }

  async #answer(request: ModelRequest, response: ServerResponse) {
    this.peakInFlight = Math.max(this.peakInFlight, ++this.inFlight);
    response.once('close', () => this.inFlight--);
    if (this.options.record !== false) {
      this.requests.push(request);
      this.#arrivals.emit('request');
    }
    const parts = [await this.#ask(request)].flat();
    const failure = partOf(parts, 'fail');
    request.status = failure?.status ?? 200;
    if (response.destroyed) return;
    if (failure) return sendJson(response, failure);
    request.usage = this.#ledger.charge(request, parts);
    await play(parts, request, response, request.usage, { ...INSTANT, ...this.options.pace });
  }

  async #ask(request: ModelRequest): Promise<Reply> {
    try {
      const reply = await this.script(request);
      if (reply === undefined) throw new Error(`The script has no reply for step ${request.step} of [[${request.tag}]].`);
      return reply;
    } catch (error) {
      this.#scriptErrors.push(error);
      return fail(400, `The script failed: ${error}`);
    }
  }
}

function sendJson(response: ServerResponse, { status, message, headers, ...failure }: Failure) {
  const type = failure.type ?? (status === 429 ? 'rate_limit_error' : status >= 500 ? 'server_error' : 'invalid_request_error');
  const body = failure.body ?? { error: { message, type, param: null, code: failure.code ?? type } };
  response
    .writeHead(status, { 'content-type': 'application/json', ...headers })
    .end(typeof body === 'string' ? body : JSON.stringify(body));
}

export function startModel(script: Script, options: ModelOptions = {}): Promise<ScriptedModel> {
  return new ScriptedModel(script, { ...options }).listen();
}

/**
 * A script from a table of tags. A list gives that agent's reply at each step, and its last entry repeats.
 * The entry `child` also serves `[[child:7]]`.
 */
export function byTag(table: Record<string, Script | (Reply | Script)[]>): Script {
  return (request) => {
    const entry = table[request.tag] ?? table[request.tag.split(':')[0]!];
    if (!entry) throw new Error(`The script has no entry for [[${request.tag}]].`);
    const reply = Array.isArray(entry) ? (entry[request.step] ?? entry.at(-1)!) : entry;
    return typeof reply === 'function' ? reply(request) : reply;
  };
}
