import { OpenAI } from 'openai/client';
import { APIConnectionError, APIError } from 'openai/core/error';
import { ModelError, type ModelReply, type ModelRequest, type ModelSink, type Spent } from '../../core/model';
import { ChatReader } from './chat-reader';
import { chatBody } from './chat-request';
import { type Endpoint, isWellFormedKey, type Key } from './endpoint';
import { readEvents } from './event-stream';
import { classify, Complaint, connectionFailure } from './failure';
import { JoinedSink } from './joined-sink';
import { createTransport, type WireResponse } from './transport';
import type { Api, Metered } from './wire';

/** Silence is timed by the caller, which knows whether the request is only queued. */
const NO_TIMEOUT = 2 ** 31 - 1;

type BuildRequest = OpenAI['buildRequest'];

/** The transport sets every header. This spares each request the cost of building the client's own, only to drop them. */
class HeaderlessClient extends OpenAI {
  override buildRequest({ method, path, fetchOptions }: Parameters<BuildRequest>[0]): ReturnType<BuildRequest> {
    const req = { method, ...fetchOptions } as Awaited<ReturnType<BuildRequest>>['req'];
    return Promise.resolve({ req, url: this.buildURL(path, undefined), timeout: this.timeout });
  }
}

async function apiOf(endpoint: Endpoint): Promise<Api> {
  const { model } = endpoint;
  if (endpoint.api !== 'responses')
    return { path: '/chat/completions', body: chatBody(endpoint), reader: (sink) => new ChatReader(model, sink) };
  const { responsesBody, ResponsesReader } = await import('./responses');
  return { path: '/responses', body: responsesBody(endpoint), reader: (sink) => new ResponsesReader(model, sink) };
}

function spentOn({ price, discount }: Endpoint, metered: Metered | undefined): Spent | undefined {
  if (!metered) return undefined;
  const { cost, cacheWrite, ...usage } = metered;
  if (cost !== undefined || !price) return { usage, cost };
  const written = cacheWrite ?? 0;
  const perMillion =
    (usage.input - usage.cached - written) * price.input +
    usage.cached * (price.cached ?? price.input) +
    written * (price.cacheWrite ?? price.input) +
    usage.output * price.output;
  return { usage, cost: (perMillion / 1e6) * (discount?.(new Date()) ?? 1) };
}

/** Talks to one endpoint with one key. Every failure is a ModelError that says what to do. */
export class Client {
  #everAnswered = false;

  private constructor(
    private readonly endpoint: Endpoint,
    readonly key: Key | undefined,
    private readonly fix: string,
    private readonly api: Api,
    private readonly openai: OpenAI,
  ) {}

  /** `fix` tells the user how to give another key. */
  static async create(endpoint: Endpoint, key: Key | undefined, inEditor: boolean, fix = ''): Promise<Client> {
    if (!key && endpoint.keyPage) throw new ModelError('key', `${endpoint.label} needs a key, from ${endpoint.keyPage}. ${fix}`);
    if (key && !isWellFormedKey(key.value))
      throw new ModelError('key', `The key for ${endpoint.label} has a line break or a character that no key has. ${fix}`);
    const openai = new HeaderlessClient({
      baseURL: endpoint.baseUrl,
      // The transport holds the real key. The rest keep the client from reading OPENAI_* variables.
      apiKey: 'unused',
      adminAPIKey: null,
      organization: null,
      project: null,
      logLevel: 'off',
      maxRetries: 0,
      timeout: NO_TIMEOUT,
      fetch: (await createTransport(endpoint.baseUrl, key?.value, !inEditor)) as unknown as typeof fetch,
    });
    return new Client(endpoint, key, fix, await apiOf(endpoint), openai);
  }

  async stream(request: ModelRequest, sink: ModelSink): Promise<ModelReply> {
    const joined = new JoinedSink(sink);
    const reader = this.api.reader(joined);
    let failure: unknown;
    try {
      const { message } = await this.#send('post', this.api.path, request.signal, this.api.body(request));
      await readEvents(message, { event: (json) => reader.read(json), keepAlive: sink.queued, caughtUp: () => joined.flush() });
    } catch (error) {
      failure = error;
      // A connection that breaks after the finish reason has lost at most the usage.
      if (error instanceof Complaint || !isSystemError(error)) reader.finish = undefined;
    }
    reader.close(failure !== undefined);
    joined.flush();
    const spent = spentOn(this.endpoint, reader.usage);
    if (reader.finish) return { finish: reader.finish, ...spent };
    const error = this.#explain(failure ?? new ModelError('transient', `The reply from ${this.endpoint.label} ended early.`));
    if (error instanceof ModelError) error.spent = spent;
    throw error;
  }

  /** The entries of `GET /models`, as the server gives them. */
  async listModels(signal: AbortSignal): Promise<unknown> {
    try {
      return JSON.parse(await (await this.#send('get', '/models', signal)).text());
    } catch (error) {
      throw this.#explain(error);
    }
  }

  async #send(method: 'get' | 'post', path: string, cancel: AbortSignal, pieces: Buffer[] = []): Promise<WireResponse> {
    const response = await this.openai.request({ method, path, fetchOptions: { cancel, pieces } as object }).asResponse();
    this.#everAnswered = true;
    return response as unknown as WireResponse;
  }

  #explain(error: unknown): unknown {
    if (error instanceof APIConnectionError)
      return connectionFailure(error.cause instanceof Error ? error.cause : error, this.endpoint, this.#everAnswered);
    if (error instanceof APIError) {
      const { error: body, message, status, headers } = error as APIError;
      return this.#explain(new Complaint(body ?? message.replace(/^\d+ /, ''), status, headers));
    }
    if (error instanceof Complaint) return classify(error, this.endpoint, this.key, this.fix);
    if (error instanceof TypeError || error instanceof SyntaxError) {
      const advice = 'Check that the base URL is that of an OpenAI-compatible API.';
      return new ModelError('fatal', `${this.endpoint.label} sent a reply that Shoal cannot read (${error.message}). ${advice}`);
    }
    return isSystemError(error) ? connectionFailure(error, this.endpoint, true) : error;
  }
}

function isSystemError(error: unknown): error is NodeJS.ErrnoException {
  return error instanceof Error && 'code' in error && typeof error.code === 'string';
}
