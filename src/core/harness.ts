import { apply } from '../protocol/fold';
import type { Settings } from '../protocol/settings';
import { type AgentState, emptyState, FORMAT, LEAD } from '../protocol/state';
import { messageOf } from '../protocol/text';
import { Conversation } from './conversation';
import { Emitter } from './emitter';
import type { Host } from './host';
import { Limiter } from './limiter';
import type { Model } from './model';
import type { ContextSource, Isolation, Plugin, Role } from './plugin';
import { PluginHost } from './plugin-host';
import type { Policy } from './policy';
import type { Provider } from './provider';
import { type Dispose, Registry } from './registry';
import type { ConversationSummary, Storage } from './storage';
import type { Tool } from './tool';

/** The registries, the plugins and the open conversations of one process. */
export class Harness {
  readonly #failed = (error: unknown): void => this.host.warn(messageOf(error));
  readonly #settingsChanged = new Emitter(this.#failed);
  readonly #registriesChanged = new Emitter(this.#failed);
  readonly #changed = (): void => {
    this.forgetBackends();
    this.#registriesChanged.emit();
  };
  readonly tools = new Registry<Tool>(this.#changed);
  readonly subagents = new Registry<Provider>(this.#changed);
  readonly models = new Registry<Model>(this.#changed);
  readonly roles = new Registry<Role>(this.#changed);
  readonly context = new Registry<ContextSource>(this.#changed);
  readonly isolations = new Registry<Isolation>(this.#changed);
  readonly plugins = new PluginHost(this);
  readonly #limiters = new Map<string, Limiter>();
  readonly #open = new Map<string, Conversation>();
  readonly #opening = new Map<string, Promise<Conversation>>();
  #backends?: Promise<Provider[]>;

  constructor(
    readonly host: Host,
    public settings: Settings,
    readonly policy: Policy,
    private readonly storage: Storage,
  ) {}

  /** Loads a plugin, unless `plugins.<name>` switches it off or replaces it. */
  use(name: string, plugin: Plugin): Dispose {
    return this.plugins.use(name, plugin);
  }

  /** Call it when settings, keys or the workspace have changed. A paused tree tries again. */
  refresh(settings = this.settings): void {
    this.settings = settings;
    this.plugins.update();
    this.rereadFiles();
    for (const conversation of this.#open.values()) conversation.asks.recheckPauses();
  }

  /** Has plugins read their files again. That cannot mend a key or a limit, so a paused tree stays paused. */
  rereadFiles(): void {
    this.#settingsChanged.emit();
    this.#changed();
  }

  onSettings(listener: () => void): () => void {
    return this.#settingsChanged.on(listener);
  }

  /** Calls back when settings or anything registered has changed. */
  onChange(listener: () => void): () => void {
    return this.#registriesChanged.on(listener);
  }

  /** With no name, the one that settings choose. */
  findModel(name?: string): Model | undefined {
    const wanted = name || this.settings.model;
    return wanted ? this.models.get(wanted) : (this.models.list().find(({ isDefault }) => isDefault) ?? this.models.list()[0]);
  }

  model(name?: string): Model {
    const model = this.findModel(name);
    if (model) return model;
    const names = this.models.list().map((each) => each.name);
    if (names.length === 0) throw new Error('No model is set up. Run "Shoal: Add Model", or set SHOAL_BASE_URL and SHOAL_MODEL.');
    throw new Error(`There is no model "${name || this.settings.model}". The models are: ${names.join(', ')}.`);
  }

  /** Whether the agent runs on Shoal's own loop. */
  isNative(agent: AgentState): boolean {
    return !agent.parent || (this.subagents.get(agent.provider)?.capabilities.native ?? false);
  }

  isolation(name: string): Isolation {
    const isolation = this.isolations.get(name);
    if (!isolation) throw new Error(`Isolation "${name}" is not available.`);
    return isolation;
  }

  limiter(server: string): Limiter {
    const limiter = this.#limiters.get(server) ?? new Limiter();
    this.#limiters.set(server, limiter);
    return limiter;
  }

  /** The providers, other than `spawn` and `fork`, that can be used here. */
  backends(): Promise<Provider[]> {
    const usable = async (provider: Provider): Promise<Provider[]> =>
      (await provider.unavailable?.().catch(messageOf)) ? [] : [provider];
    const others = (): Provider[] => this.subagents.list().filter(({ name }) => name !== 'spawn' && name !== 'fork');
    return (this.#backends ??= Promise.all(others().map(usable)).then((lists) => lists.flat()));
  }

  forgetBackends(): void {
    this.#backends = undefined;
  }

  create(): Conversation {
    const { id, file } = this.storage.create();
    const conversation = new Conversation(this, id, file, emptyState());
    conversation.log.append(
      { type: 'conversation', format: FORMAT, id, cwd: this.host.roots[0] },
      { type: 'agent', agent: LEAD, label: 'Lead', provider: 'spawn', mode: 'detached' },
    );
    this.#open.set(id, conversation);
    return conversation;
  }

  /** Work that was cut short stays so until `resume`. Throws if another process has the conversation open. */
  async open(id: string): Promise<Conversation> {
    const known = this.#open.get(id) ?? this.#opening.get(id);
    if (known) return known;
    const opening = this.#load(id).finally(() => this.#opening.delete(id));
    this.#opening.set(id, opening);
    return opening;
  }

  /** This workspace's stored conversations, latest first. */
  list(): Promise<ConversationSummary[]> {
    return this.storage.list();
  }

  async delete(id: string): Promise<void> {
    await this.#opening.get(id)?.catch(() => undefined);
    await this.#open.get(id)?.close();
    await this.storage.delete(id);
  }

  conversations(): Conversation[] {
    return [...this.#open.values()];
  }

  forget(conversation: Conversation): void {
    this.#open.delete(conversation.id);
  }

  async dispose(): Promise<void> {
    const closeAll = (): Promise<unknown> => Promise.all(this.conversations().map((conversation) => conversation.close()));
    await Promise.all([closeAll(), Promise.allSettled(this.#opening.values()).then(closeAll)]);
    await this.plugins.dispose();
  }

  async #load(id: string): Promise<Conversation> {
    const state = emptyState();
    const file = await this.storage.open(id, (event) => apply(state, event));
    const conversation = new Conversation(this, id, file, state);
    this.#open.set(id, conversation);
    try {
      conversation.jobs.buryCommands();
    } catch (error) {
      // On a full disk it can still be read, and says why it is suspended.
      conversation.crash(error);
    }
    return conversation;
  }
}
