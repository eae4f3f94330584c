import { isAbsolute } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Event } from '../protocol/events';
import { messageOf } from '../protocol/text';
import type { Harness } from './harness';
import type { Plugin, PluginContext } from './plugin';
import type { Dispose, Registrar, Registry } from './registry';

export interface PluginInfo {
  name: string;
  /** `built-in`, `extension` (given to `use`), or the path of its module. */
  source: string;
  state: 'loaded' | 'off' | 'failed';
  error?: string;
  tools: string[];
  providers: string[];
  models: string[];
}

interface Entry {
  plugin: Plugin | undefined;
  source: string;
  /** The `plugins.<name>` setting that it was last loaded under. */
  setting?: boolean | string;
  dispose?: Dispose;
  error?: string;
}

/** Loads and unloads plugins, as they are given and as the `plugins` setting says. */
export class PluginHost {
  readonly #entries = new Map<string, Entry>();
  #loading: Promise<unknown> = Promise.resolve();
  #faultOf?: (json: unknown) => string | undefined;

  constructor(private readonly harness: Harness) {}

  use(name: string, plugin: Plugin, source = 'extension'): Dispose {
    if (this.#entries.get(name)?.plugin) throw new Error(`A plugin named "${name}" is already loaded. Choose another name.`);
    void this.#entries.get(name)?.dispose?.();
    const entry: Entry = { plugin, source };
    this.#entries.set(name, entry);
    this.#load(name, entry);
    return async () => {
      if (this.#entries.get(name) === entry) this.#entries.delete(name);
      await this.#unload(entry);
    };
  }

  /** Follows the `plugins` setting. */
  update(): void {
    const { plugins } = this.harness.settings;
    for (const name of Object.keys(plugins)) {
      if (!this.#entries.has(name) && typeof plugins[name] === 'string')
        this.#entries.set(name, { plugin: undefined, source: 'setting' });
    }
    for (const [name, entry] of this.#entries) {
      if (entry.setting === (plugins[name] ?? true)) continue;
      void this.#unload(entry);
      this.#load(name, entry);
      if (!entry.plugin && typeof entry.setting !== 'string') this.#entries.delete(name);
    }
  }

  /** Resolves when the modules named in settings have loaded or failed. */
  loaded(): Promise<unknown> {
    return this.#loading;
  }

  /** No compiler has checked what an outside plugin hands over, and one malformed event would keep a log from opening. */
  vet(event: Event): void {
    const fault = this.#faultOf?.(JSON.parse(JSON.stringify(event)));
    if (fault) throw new Error(`A plugin gave an invalid ${event.type} (${fault}). Fix the plugin, or switch it off.`);
  }

  list(): PluginInfo[] {
    const { tools, subagents, models } = this.harness;
    return [...this.#entries].map(([name, { source, setting, error }]) => ({
      name,
      source: typeof setting === 'string' ? setting : source,
      state: error ? 'failed' : setting === false ? 'off' : 'loaded',
      error,
      tools: tools.namesOf(name),
      providers: subagents.namesOf(name),
      models: models.namesOf(name),
    }));
  }

  async dispose(): Promise<void> {
    await Promise.all([...this.#entries.values()].map((entry) => this.#unload(entry)));
  }

  #load(name: string, entry: Entry): void {
    const setting = (entry.setting = this.harness.settings.plugins[name] ?? true);
    entry.error = undefined;
    const loading =
      typeof setting === 'string'
        ? importPlugin(setting).then(
            (plugin) => (entry.setting === setting && !entry.dispose ? this.#run(name, entry, plugin) : undefined),
            (error: unknown) => this.#fail(name, entry, error),
          )
        : setting && entry.plugin && this.#run(name, entry, entry.plugin);
    const outside = entry.source !== 'built-in' || typeof setting === 'string';
    const vetting = outside && import('../protocol/events').then(({ faultOf }) => (this.#faultOf = faultOf));
    this.#loading = Promise.all([this.#loading, loading, vetting]);
  }

  #run(name: string, entry: Entry, plugin: Plugin): Promise<void> | undefined {
    const { harness } = this;
    const undos = new Set<Dispose>();
    let disposed = false;
    const keep = (undo: () => void): (() => void) => {
      // A plugin may register from a callback that outlives it.
      if (disposed) undo();
      else undos.add(undo);
      return () => void (undos.delete(undo) && undo());
    };
    const scoped = <T extends { name: string }>(registry: Registry<T>): Registrar<T> => ({
      register: (item) => keep(registry.register(item, name)),
      get: (key) => registry.get(key),
      list: () => registry.list(),
    });
    const ctx: PluginContext = {
      tools: scoped(harness.tools),
      subagents: scoped(harness.subagents),
      models: scoped(harness.models),
      roles: scoped(harness.roles),
      context: scoped(harness.context),
      isolations: scoped(harness.isolations),
      host: harness.host,
      get settings() {
        return harness.settings;
      },
      onChange: (listener) => keep(harness.onSettings(listener)),
    };
    entry.dispose = async () => {
      disposed = true;
      await Promise.all([...undos].map(async (undo) => undo()));
    };
    const ran = (dispose: unknown): void => void (typeof dispose === 'function' && keep(dispose as () => void));
    const failed = (error: unknown): void => {
      if (disposed) return;
      void this.#unload(entry);
      this.#fail(name, entry, error);
    };
    try {
      const result = plugin(ctx);
      if (result instanceof Promise) return result.then(ran, failed);
      ran(result);
    } catch (error) {
      failed(error);
    }
    return undefined;
  }

  async #unload(entry: Entry): Promise<void> {
    const { dispose } = entry;
    entry.dispose = undefined;
    try {
      await dispose?.();
    } catch (error) {
      this.harness.host.warn(`A plugin failed to unload: ${messageOf(error)}`);
    }
  }

  #fail(name: string, entry: Entry, error: unknown): void {
    entry.error = messageOf(error);
    this.harness.host.warn(`The plugin "${name}" failed to load: ${entry.error}`);
  }
}

async function importPlugin(path: string): Promise<Plugin> {
  // A relative path would be found in the repository, which must not choose what code runs.
  if (!isAbsolute(path)) throw new Error(`"${path}" is not an absolute path.`);
  const { default: plugin } = (await import(pathToFileURL(path).href)) as { default?: unknown };
  if (typeof plugin !== 'function') throw new Error(`${path} must export a plugin function as its default.`);
  return plugin as Plugin;
}
