import { statSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import { type McpServer, RequestError } from '@agentclientprotocol/sdk';
import type { Harness } from '../core/harness';
import { termsSchema } from '../plugins/providers/external/acp/extension';
import { narrowest, type Preset } from '../protocol/presets';
import { parseSettings, type SettingsInput } from '../protocol/settings';
import { createHarness } from '../sdk';

export interface Opening {
  cwd: string;
  mcpServers?: McpServer[];
  _meta?: Record<string, unknown> | null;
}

function mcpSettings(servers: McpServer[]): SettingsInput {
  const entries = servers.map((server) => {
    if (!('command' in server)) throw RequestError.invalidParams(undefined, `the MCP server ${server.name} must use stdio`);
    const env = Object.fromEntries(server.env.map(({ name, value }) => [name, value]));
    return [server.name, { command: server.command, args: server.args, env }];
  });
  return entries.length > 0 ? { mcpServers: Object.fromEntries(entries) } : {};
}

/** A harness for a client's folder, within the limits that a Shoal above it has set. */
export function openHarness(
  own: SettingsInput[],
  { cwd, mcpServers = [], _meta }: Opening,
): { harness: Harness; ceiling: Preset } {
  if (!isAbsolute(cwd) || !statSync(cwd, { throwIfNoEntry: false })?.isDirectory())
    throw RequestError.invalidParams(
      undefined,
      `"cwd" must be the absolute path of a folder where this Shoal runs, and ${cwd} is not`,
    );
  const terms = termsSchema.parse(_meta?.shoal ?? {});
  const { depth, outerDataDirs, ceiling = 'full', secrets = {} } = terms;
  const layers = [terms.defaults ?? {}, ...own, terms.settings ?? {}, mcpSettings(mcpServers)];
  const { maxDepth, permissions } = parseSettings(...layers);
  const caps = { maxDepth: Math.min(maxDepth, terms.maxDepth ?? maxDepth), permissions: narrowest(permissions, ceiling) };
  const host = { interactive: true, depth, outerDataDirs, secret: (key: string) => Promise.resolve(secrets[key]) };
  return { harness: createHarness({ cwd, settings: [...layers, caps], host }), ceiling };
}
