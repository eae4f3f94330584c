// A repository's server runs outside the sandbox, so under every preset it starts only once the user has agreed to it.
import type { Host } from '../../core/host';
import type { AgentContext } from '../../core/tool';
import { shownPath } from '../../system/files/paths';
import type { ServerConfig } from '../../system/mcp/config';
import { hasRule, saveRule } from '../../system/policy/rules';

/** Any change to what would run makes another server. */
export const keyOf = ({ root, name, definition, inputs }: ServerConfig): string =>
  `mcp ${JSON.stringify([root, name, definition, inputs])}`;

const quoted = (word: string): string => (/^[\w@%+=:,./${}-]+$/.test(word) ? word : JSON.stringify(word));

/** Variables stay as they are written, so the user sees which secrets it gets and the log holds none of them. */
function describe({ definition, inputs }: ServerConfig): string[] {
  const { command, args, url, cwd, env, envFile, headers } = definition;
  return [
    [command ?? url ?? '', ...(command ? args : [])].map(quoted).join(' '),
    ...(cwd ? [`in ${quoted(cwd)}`] : []),
    ...(envFile ? [`with the variables in ${quoted(envFile)}`] : []),
    ...Object.entries(env).map(([name, value]) => `${quoted(name)}=${quoted(value ?? '')}`),
    ...Object.entries(headers).map(([name, value]) => `${quoted(name)}: ${quoted(value)}`),
    ...inputs.flatMap((input) =>
      input.default === undefined ? [] : [`\${input:${input.id}} is ${quoted(input.default)} by default`],
    ),
  ];
}

export class Consents {
  /** Answers short of "Always", which last until Shoal closes. */
  readonly #answers = new Map<string, boolean>();

  constructor(private readonly host: Host) {}

  has(server: ServerConfig): boolean {
    return (
      this.host.trusted && (!server.source || hasRule(this.host, keyOf(server)) || this.#answers.get(keyOf(server)) === true)
    );
  }

  /** Asks, unless the user has answered before. */
  async seek(ctx: AgentContext, server: ServerConfig): Promise<void> {
    const key = keyOf(server);
    const { name, source, definition } = server;
    if (!source || this.has(server) || this.#answers.has(key)) return;
    const lines = describe(server);
    const rule = { key, label: `MCP server ${name}: ${lines[0]}` };
    const { decision } = await ctx.ask({
      kind: 'approval',
      title: `${definition.url ? 'connect to' : 'start'} the MCP server ${quoted(name)}`,
      detail: lines.join('\n'),
      reason: `From ${shownPath(ctx.rights, source.path)}.${definition.url ? '' : ' It runs outside the sandbox, with your rights.'}`,
      rule,
    });
    if (decision === 'always') await saveRule(this.host, rule);
    else if (decision !== 'withdrawn') this.#answers.set(key, decision === 'allow' || decision === 'conversation');
    if (decision === 'unattended') {
      this.host.warn(
        `Skipped the MCP server "${name}" of ${source.path}, which needs your consent. Run Shoal here once in a terminal or in VS Code, and answer "Always".`,
      );
    }
  }
}
