import { resolve } from 'node:path';
import type { Harness } from './core/harness';
import type { Host } from './core/host';
import type { Plugin } from './core/plugin';
import { builtins } from './plugins/builtins';
import { parseSettings, type SettingsInput } from './protocol/settings';
import { inert } from './protocol/text';
import { assemble, defaultDataDir } from './system/harness';

export interface HarnessOptions {
  /** The workspace, which is trusted. The default is the current folder. */
  cwd?: string;
  /** Nested, or with dotted keys. */
  settings?: SettingsInput | SettingsInput[];
  /** Where `SHOAL_BASE_URL`, `SHOAL_API_KEY`, `SHOAL_MODEL` and `SHOAL_HOME` are read. The default is `process.env`. */
  env?: Host['env'];
  plugins?: Record<string, Plugin>;
  /** Replaces parts of the host. With `interactive: true`, answer each `asked` event through `conversation.answer`. */
  host?: Partial<Host>;
}

/** The harness that the extension runs, under plain Node. */
export function createHarness({ cwd = '.', settings = [], env = process.env, plugins = {}, host }: HarnessOptions = {}): Harness {
  const warn = (message: string): void => (host?.warn ? host.warn(message) : void process.stderr.write(`${inert(message)}\n`));
  const reported = new Set<string>();
  const harness = assemble(
    {
      roots: [resolve(cwd)],
      trusted: true,
      interactive: false,
      dataDir: defaultDataDir(env),
      env,
      secret: () => Promise.resolve(undefined),
      warn,
      report(_source, problems) {
        for (const { path, line, severity, message } of problems) {
          const text = `${path}${line ? `:${line}` : ''}: ${message}`;
          if (severity !== 'info' && !reported.has(text)) warn(text);
          reported.add(text);
        }
      },
      ...host,
    },
    parseSettings(...[settings].flat()),
    builtins,
  );
  for (const [name, plugin] of Object.entries(plugins)) harness.use(name, plugin);
  return harness;
}

export type { Conversation } from './core/conversation';
export type { Harness } from './core/harness';
export type { Host } from './core/host';
export { type Model, ModelError, type ModelReply, type ModelRequest, type ModelSink, Overflow, type Spent } from './core/model';
export type { ContextSource, Plugin, PluginContext, Role } from './core/plugin';
export type { Provider, Turn, TurnEnd } from './core/provider';
export { defineTool, type Tool, type ToolContext, type ToolResult } from './core/tool';
export { type ShoalOptions, type ShoalProcess, type ShoalUpdate, startShoal } from './plugins/providers/external/start-shoal';
export type { Answer, Ask, Ended, Event, Live } from './protocol/events';
export type { Settings } from './protocol/settings';
export type { AgentState, ConversationState } from './protocol/state';
export { listAgents } from './protocol/tree';
