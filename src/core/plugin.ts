import type { Outcome } from '../protocol/events';
import type { Preset } from '../protocol/presets';
import type { Settings } from '../protocol/settings';
import type { Host } from './host';
import type { Model } from './model';
import type { Provider } from './provider';
import type { Dispose, Registrar } from './registry';
import type { AgentContext, Tool } from './tool';

/** A named kind of child on Shoal's own loop. It can only narrow rights. */
export interface Role {
  readonly name: string;
  readonly description: string;
  readonly prompt: string;
  /** Tool names, which may end in `*`. Absent means all. */
  readonly tools?: string[];
  readonly deniedTools?: string[];
  readonly ceiling?: Preset;
  readonly model?: string;
  readonly effort?: string;
  readonly isolation?: string;
  /** Shown to the user when a child starts in this role. */
  readonly notice?: string;
}

export interface Section {
  readonly name: string;
  readonly text: string;
}

/** Adds to what agents on Shoal's own loop know, in messages. */
export interface ContextSource {
  readonly name: string;
  /** Awaited when a turn of the lead starts, before its tools are listed, and before the user starts a child. */
  prepare?(ctx: AgentContext): Promise<void>;
  /** Asked when any turn starts, and after a step whose calls read or wrote `paths`. A section is sent only when new or changed. */
  sections?(ctx: AgentContext, paths: readonly string[]): Section[] | Promise<Section[]>;
}

/** Gives a child a folder of its own, which it announces with a `worktree` event. */
export interface Isolation {
  readonly name: string;
  /** Before the child is created; `ctx` is its parent's. Throws when it cannot work here. */
  check(ctx: AgentContext): Promise<void>;
  /** Before each of the child's turns, also after a crash, so it must do nothing when the folder is ready. */
  enter(ctx: AgentContext): Promise<void>;
  /** Before the child ends, perhaps again after a crash. Returns what the parent is told, and the files that reached it. */
  leave(ctx: AgentContext, outcome: Outcome): Promise<{ note: string; files: string[] }>;
}

export interface PluginContext {
  readonly tools: Registrar<Tool>;
  readonly subagents: Registrar<Provider>;
  readonly models: Registrar<Model>;
  readonly roles: Registrar<Role>;
  readonly context: Registrar<ContextSource>;
  readonly isolations: Registrar<Isolation>;
  readonly host: Host;
  /** Always the current ones. */
  readonly settings: Settings;
  /** Calls back when settings, keys or the workspace have changed. */
  onChange(listener: () => void): Dispose;
}

/** What it registers is undone when it is disposed; it may return a function for the rest. */
export type Plugin = (ctx: PluginContext) => void | Dispose | Promise<void | Dispose>;
