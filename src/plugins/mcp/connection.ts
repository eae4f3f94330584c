import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPError } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import {
  type CallToolResult,
  CallToolResultSchema,
  ErrorCode,
  ListToolsResultSchema,
  McpError,
  type Tool,
  ToolListChangedNotificationSchema,
} from '@modelcontextprotocol/sdk/types.js';
import { version } from '../../../package.json';
import { abortable } from '../../core/abort';
import type { PluginContext } from '../../core/plugin';
import { clip, messageOf } from '../../protocol/text';
import type { Definition, ServerConfig } from '../../system/mcp/config';
import { schemaExcess } from '../../protocol/nesting';
import { keyVariables, scrubbedEnv, startProgram } from '../../system/processes';
import { httpTransport } from './http';
import { ProgramTransport } from './stdio';
import type { ServerTransport } from './transport';
import { resolveDefinition } from './variables';

const START_TIMEOUT_S = 60;
const SILENCE_TIMEOUT_S = 120;
const PING_TIMEOUT_S = 5;
const MOST_PAGES = 50;
const MOST_LISTED = 2000;
const TOO_LATE = 'It did not answer in time.';

interface Link {
  client: Client;
  transport: ServerTransport;
}

function explain(error: unknown, transport: ServerTransport | undefined): string {
  if (transport?.ending) return transport.ending;
  const { code, cause } = error as { code?: unknown; cause?: unknown };
  if (code === 401 || code === 403)
    return `It answered HTTP ${code}. Shoal does not sign in with OAuth: give it a token in "headers".`;
  if (code === ErrorCode.RequestTimeout) return TOO_LATE;
  return clip(error instanceof TypeError && cause ? `${messageOf(cause)}.` : messageOf(error), 1000);
}

/** Even an error shows that a server is there, if the error is its own. */
const isAnswer = (error: unknown): boolean => error instanceof McpError && error.code !== ErrorCode.RequestTimeout;

function isAlive(client: Client): Promise<boolean> {
  return client.ping({ timeout: PING_TIMEOUT_S * 1000 }).then(() => true, isAnswer);
}

async function listTools(client: Client, leaveOut: (why: string) => void, signal?: AbortSignal): Promise<Tool[]> {
  if (!client.getServerCapabilities()?.tools) return [];
  const tools: Tool[] = [];
  let cursor: string | undefined;
  for (let pages = 0; pages === 0 || (cursor && pages < MOST_PAGES && tools.length < MOST_LISTED); pages++) {
    // `client.listTools` compiles every output schema, and one that it cannot compile would cost all the tools.
    const listing = client.request({ method: 'tools/list', params: { cursor } }, ListToolsResultSchema);
    const page = await (signal ? abortable(listing, signal) : listing);
    for (const tool of page.tools.slice(0, MOST_LISTED - tools.length)) {
      const excess = schemaExcess(tool.inputSchema);
      if (excess) leaveOut(`The schema of its tool "${clip(tool.name, 64)}" ${excess}.`);
      else tools.push(tool);
    }
    cursor = page.nextCursor;
  }
  return tools.filter(({ execution }) => execution?.taskSupport !== 'required');
}

/** One server, shared by all agents. After its death, the next call starts it again. */
export class Connection {
  tools: Tool[] = [];
  /** Why it last failed to start. */
  failure?: string;
  #link?: Promise<Link>;
  readonly #closed = new AbortController();

  constructor(
    private readonly plugin: PluginContext,
    readonly server: ServerConfig,
    private readonly changed: () => void,
  ) {}

  /** Does nothing if it is connected or connecting. Never rejects. */
  async start(): Promise<void> {
    await this.#linked().catch(() => undefined);
  }

  async call(
    name: string,
    input: Record<string, unknown>,
    signal: AbortSignal,
    progress: (text: string) => void,
  ): Promise<CallToolResult> {
    const link = this.#linked();
    const { client, transport } = await abortable(link, signal);
    try {
      return await client.request({ method: 'tools/call', params: { name, arguments: input } }, CallToolResultSchema, {
        signal,
        timeout: SILENCE_TIMEOUT_S * 1000,
        resetTimeoutOnProgress: true,
        onprogress: ({ message, progress: done, total }) => progress(`${message ?? (total ? `${done} of ${total}` : done)}\n`),
      });
    } catch (error) {
      signal.throwIfAborted();
      const reason = explain(error, transport);
      // Other agents' calls, and whatever the server holds open, must outlast one call that is stuck.
      if (!isAnswer(error) && !(await abortable(isAlive(client), signal)) && this.#link === link) await client.close();
      throw new Error(`The MCP server "${this.server.name}" failed: ${reason}`, { cause: error });
    }
  }

  async close(): Promise<void> {
    this.#closed.abort(new Error('It was stopped.'));
    await this.#link?.then(({ client }) => client.close()).catch(() => undefined);
  }

  #linked(): Promise<Link> {
    return (this.#link ??= this.#connect().finally(this.changed));
  }

  async #connect(): Promise<Link> {
    // Inside `AbortSignal.any`, an `AbortSignal.timeout` can be garbage-collected before it fires.
    const late = new AbortController();
    const timer = setTimeout(() => late.abort(new Error(TOO_LATE)), START_TIMEOUT_S * 1000);
    const signal = AbortSignal.any([this.#closed.signal, late.signal]);
    const client = new Client({ name: 'Shoal', version });
    let transport: ServerTransport | undefined;
    const connect = async (definition: Definition): Promise<void> => {
      signal.throwIfAborted();
      await abortable(client.connect((transport = await this.#transport(definition))), signal);
    };
    try {
      const definition = await resolveDefinition(this.plugin.host, this.server, signal);
      await connect(definition).catch(async (error: unknown) => {
        // This is how a server that speaks only the older transport answers.
        if (!(error instanceof StreamableHTTPError) || ![400, 404, 405].includes(error.code ?? 0)) throw error;
        await client.close();
        await connect({ ...definition, type: 'sse' });
      });
      const leaveOut = (why: string): void =>
        this.plugin.host.warn(`A tool of the MCP server "${this.server.name}" is left out. ${why}`);
      client.setNotificationHandler(ToolListChangedNotificationSchema, async () => {
        this.tools = await listTools(client, leaveOut);
        this.changed();
      });
      this.tools = await listTools(client, leaveOut, signal);
      this.failure = undefined;
      client.onclose = () => (this.#link = undefined);
      return { client, transport: transport as ServerTransport };
    } catch (error) {
      this.failure = `The MCP server "${this.server.name}" did not start. ${explain(error, transport)}`;
      await transport?.close();
      this.#link = undefined;
      throw new Error(this.failure, { cause: error });
    } finally {
      clearTimeout(timer);
    }
  }

  async #transport(definition: Definition): Promise<ServerTransport> {
    const { command, args, cwd, env } = definition;
    if (command === undefined) return httpTransport(definition);
    const inherited = scrubbedEnv(this.plugin.host.env, keyVariables(this.plugin.settings));
    const own = Object.fromEntries(Object.entries(env).map(([name, value]) => [name, value ?? undefined]));
    return new ProgramTransport(await startProgram(command, args, { cwd, env: { ...inherited, ...own } }));
  }
}
