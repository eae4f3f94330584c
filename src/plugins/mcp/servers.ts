import { sleep } from '../../core/abort';
import type { Problem } from '../../core/host';
import type { PluginContext } from '../../core/plugin';
import type { AgentContext, Tool } from '../../core/tool';
import { readServers, type ServerConfig } from '../../system/mcp/config';
import type { Connection } from './connection';
import { Consents, keyOf } from './consent';
import { toTool } from './tools';

/** How long one turn waits for a server's first start. With nobody there, no later turn may come to bring its tools. */
const PATIENCE_MS = { interactive: 4000, unattended: 10_000 };
/** Model servers take 128, Shoal's own included. */
const MOST_TOOLS = 100;

const byName = (a: Tool, b: Tool): number => (a.name < b.name ? -1 : 1);

/** The servers take turns, so that a large one crowds out no other. */
function excessOf(byServer: Tool[][]): Set<Tool> {
  const ranked = byServer.flatMap((tools) => tools.map((tool, rank) => ({ tool, rank })));
  ranked.sort((a, b) => a.rank - b.rank || byName(a.tool, b.tool));
  return new Set(ranked.slice(MOST_TOOLS).map(({ tool }) => tool));
}

/** Keeps the running servers in step with the workspace's files and the user's consent. */
export class Servers {
  readonly #connections = new Map<string, Connection>();
  readonly #consents: Consents;
  #configProblems: Problem[] = [];
  #unregister: (() => void)[] = [];
  readonly #warned = new Set<string>();
  #closed = false;

  constructor(private readonly plugin: PluginContext) {
    this.#consents = new Consents(plugin.host);
  }

  async prepare(ctx: AgentContext): Promise<void> {
    const { host, settings } = this.plugin;
    const { servers, problems } = await readServers(host, settings);
    this.#configProblems = problems;
    if (!host.trusted && servers.length > 0) this.#warn('MCP servers are skipped until you trust this workspace.');
    const agreed = new Set(servers.filter((server) => this.#consents.has(server)).map(keyOf));
    const closing = this.#drop((key) => !agreed.has(key));
    this.#publish();
    await closing;

    // A request needs a turn to wait in.
    const mayAsk =
      host.trusted && ctx.agent.turn !== undefined && !ctx.conversation.state.cutShort && !ctx.conversation.log.suspended;
    await Promise.all(
      servers.map(async (server) => {
        if (mayAsk) await this.#consents.seek(ctx, server);
        if (this.#consents.has(server)) await this.#start(ctx, server);
      }),
    );
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.plugin.host.report('mcp', []);
    await this.#drop(() => true);
  }

  async #drop(unwanted: (key: string) => boolean): Promise<void> {
    const dropped = [...this.#connections].filter(([key]) => unwanted(key));
    for (const [key] of dropped) this.#connections.delete(key);
    await Promise.all(dropped.map(([, connection]) => connection.close()));
  }

  async #start({ conversation, agent, signal }: AgentContext, server: ServerConfig): Promise<void> {
    const { Connection } = await import('./connection');
    if (this.#closed) return;
    const known = this.#connections.get(keyOf(server));
    // One that failed is tried again, and nobody waits for it.
    if (known) return void (known.failure && known.start());
    const connection = new Connection(this.plugin, server, () => this.#publish());
    this.#connections.set(keyOf(server), connection);

    const patience = new AbortController();
    const waitMs = this.plugin.host.interactive ? PATIENCE_MS.interactive : PATIENCE_MS.unattended;
    const activity = conversation.activity(agent.id);
    activity?.setNote('starting MCP servers');
    const tooLate = sleep(waitMs, AbortSignal.any([patience.signal, signal])).then(() => true);
    const late = await Promise.race([connection.start(), tooLate]).finally(() => {
      patience.abort();
      activity?.setNote(undefined);
    });
    if (late)
      this.#warn(`The MCP server "${server.name}" is slow to start, so work goes on without it. Its tools come in a later turn.`);
  }

  /** In one order whichever server answered first, so that the prompt stays the same. */
  #publish(): void {
    if (this.#closed) return;
    const { tools, host, settings } = this.plugin;
    const connections = [...this.#connections.values()];
    const byServer = connections.map((connection) => connection.tools.map((tool) => toTool(connection, tool)));
    const offered = byServer.flat().sort(byName);
    const excess = excessOf(byServer.map((each) => each.filter(({ name }) => settings.tools[name] !== false)));
    if (excess.size > 0)
      this.#warn(
        `Only ${MOST_TOOLS} MCP tools are offered, which leaves out ${excess.size}. Switch off those that you do not need, with tools.<name>.`,
      );
    for (const unregister of this.#unregister) unregister();
    this.#unregister = offered.map((tool) => tools.register(excess.has(tool) ? { ...tool, available: () => false } : tool));

    const problems = [...this.#configProblems];
    for (const { server, failure } of connections) {
      if (failure && server.source) problems.push({ ...server.source, severity: 'error', message: failure });
      // Whoever has just agreed to a server would not think to look in the Problems panel. Without one, a report is printed.
      if (failure && (!server.source || host.editor)) this.#warn(failure);
    }
    host.report('mcp', problems);
  }

  #warn(message: string): void {
    if (!this.#warned.has(message)) this.plugin.host.warn(message);
    this.#warned.add(message);
  }
}
