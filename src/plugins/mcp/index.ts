import type { Plugin } from '../../core/plugin';
import { configFiles } from '../../system/mcp/files';
import type { Servers } from './servers';

export const mcp: Plugin = (plugin) => {
  let servers: Promise<Servers> | undefined;
  plugin.context.register({
    name: 'MCP',
    async prepare(ctx) {
      if (!servers && Object.keys(plugin.settings.mcpServers).length + configFiles(plugin.host).length === 0) return;
      servers ??= import('./servers').then(({ Servers }) => new Servers(plugin));
      await (await servers).prepare(ctx);
    },
  });
  return async () => (await servers)?.close();
};
