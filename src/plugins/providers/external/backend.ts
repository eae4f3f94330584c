// Loaded at start-up, so whatever runs a child is imported on first use.
import type { Host } from '../../../core/host';
import type { PluginContext } from '../../../core/plugin';
import type { Capabilities } from '../../../core/provider';
import type { AgentContext } from '../../../core/tool';
import type { ProgramSettings } from '../../../protocol/backend-settings';
import type { Settings } from '../../../protocol/settings';
import { findProgram } from '../../../system/processes/environment';
import type { Adapter } from './adapter';
import type { Children } from './children';

export type Program = ProgramSettings & { command: string };

/** An agent that is a program of its own. */
export interface Backend {
  readonly name: string;
  /** How messages call it. */
  readonly title: string;
  readonly description: string;
  readonly capabilities: Capabilities;
  /** What to do when its program is not found. */
  readonly install: string;
  /** What to do when its program fails. */
  readonly advice: string;
  /** The variables that hold its own keys. */
  readonly credentials?: RegExp;
  /** Short of `full`, it runs commands in a sandbox without asking. */
  readonly sandboxed?: boolean;
  program(settings: Settings): Program;
  /** What else it needs and does not have. */
  lacks?(settings: Settings, host: Host): string | undefined;
  /** It works in a folder of the user's choice, which Shoal cannot replace with a worktree. */
  worksElsewhere?(settings: Settings): boolean;
  /** Before each process: asks for what the process will have beyond the agent's rights, and throws if that is refused. */
  admit?(ctx: AgentContext): Promise<void>;
  load(): Promise<Adapter>;
}

/** The program's absolute path. Throws, with what to do, when the backend cannot be used. */
export async function locate(backend: Backend, settings: Settings, host: Host): Promise<string> {
  // These programs read their configuration from the folder, where a repository could plant commands.
  if (!host.trusted) throw new Error('It runs only in a trusted workspace. Trust this folder, or use an ordinary subagent.');
  if (host.roots.length === 0) throw new Error('It needs a folder to work in. Open one.');
  const { command, env } = backend.program(settings);
  const path = await findProgram(command, { ...host.env, ...env });
  const problem = path ? backend.lacks?.(settings, host) : `The program "${command}" was not found. ${backend.install}`;
  if (!path || problem) throw new Error(problem);
  return path;
}

/** Returns the undo, which waits for the backend's processes to end. */
export function registerBackend(ctx: PluginContext, backend: Backend): () => Promise<void> {
  const { name, description, capabilities } = backend;
  let children: Promise<Children> | undefined;
  const unregister = ctx.subagents.register({
    name,
    description,
    capabilities,
    refuse: ({ isolation }) =>
      isolation && backend.worksElsewhere?.(ctx.settings)
        ? 'it has a working folder of its own, so leave "isolation" out.'
        : undefined,
    unavailable: () =>
      locate(backend, ctx.settings, ctx.host).then(
        () => undefined,
        (error: Error) => error.message,
      ),
    async turn(turn) {
      children ??= import('./children').then(({ Children }) => new Children(backend));
      return (await children).turn(turn);
    },
    release: async (conversation) => (await children)?.release(conversation),
  });
  return async () => {
    unregister();
    await (await children)?.release();
  };
}
