import type { Host } from '../../core/host';
import { type Model, ModelError, type ModelReply, type ModelRequest, type ModelSink, Overflow } from '../../core/model';
import type { Client } from './client';
import { type Endpoint, findKey } from './endpoint';

/** An endpoint as the harness sees it. The client is loaded, and the key looked up, for the first request. */
export class EndpointModel implements Model {
  readonly name: string;
  readonly server: string;
  readonly images?: boolean;
  readonly efforts?: readonly string[];
  readonly patience?: number;
  /** Corrected when the server names a smaller one. */
  contextWindow: number;
  #client?: Promise<Client>;

  constructor(
    readonly endpoint: Endpoint,
    private readonly host: Host,
    readonly isDefault: boolean,
  ) {
    this.name = endpoint.name;
    this.server = endpoint.server;
    this.images = endpoint.images;
    this.efforts = endpoint.efforts;
    this.patience = endpoint.patience;
    this.contextWindow = endpoint.contextWindow;
  }

  forgetKey(): void {
    this.#client = undefined;
  }

  async ready(): Promise<boolean> {
    return !this.endpoint.keyPage || (await findKey(this.host, this.endpoint)) !== undefined;
  }

  async stream(request: ModelRequest, sink: ModelSink): Promise<ModelReply> {
    const client = (this.#client ??= this.#connect());
    try {
      return await (await client).stream(request, sink);
    } catch (error) {
      if (error instanceof Overflow && error.window) this.contextWindow = Math.min(this.contextWindow, error.window);
      if (error instanceof ModelError && error.kind === 'key' && (await this.#hasOtherKey(client)))
        return this.stream(request, sink);
      throw error;
    }
  }

  /** Keys are forgotten at every refresh, and most of those change none. */
  async #hasOtherKey(client: Promise<Client>): Promise<boolean> {
    const used = await client.catch(() => undefined);
    const checked = this.#client;
    if (checked === client) return false;
    const differs = (await findKey(this.host, this.endpoint))?.value !== used?.key?.value;
    return differs || this.#client !== checked;
  }

  async #connect(): Promise<Client> {
    const [{ Client }, key] = await Promise.all([import('./client'), findKey(this.host, this.endpoint)]);
    const inEditor = this.host.editor !== undefined;
    const variable = key?.variable ?? this.endpoint.keyVariable ?? (this.endpoint.takesDefaultKey && 'SHOAL_API_KEY');
    const fix = variable ? `Set ${variable} to a valid key.` : "Name the variable that holds one in the profile's keyVariable.";
    return Client.create(this.endpoint, key, inEditor, inEditor ? 'Run "Shoal: Set API Key".' : fix);
  }
}
