import type { Problem } from '../../core/host';
import type { ContextSource, PluginContext, Section } from '../../core/plugin';
import type { AgentContext } from '../../core/tool';
import { messageOf } from '../../protocol/text';
import { isInside } from '../../system/files/paths';
import { findFiles, placesOf, problemAt, readSetupFile } from './files';
import { plainName } from './names';

/** What one file defines. Without `item` it still takes the name, so a broken file is never replaced by a wider namesake. */
export interface Definition<Item> {
  name: string;
  item?: Item;
  problems: Omit<Problem, 'path'>[];
}

export interface SetupFile {
  path: string;
  text: string;
}

interface Kind<Item> {
  name: string;
  /** Below each workspace folder, in order of precedence. */
  folders: readonly string[];
  /** Below Shoal's own folder. */
  personal: string;
  pick: Parameters<typeof findFiles>[1];
  /** The name that a file has when it gives none, or cannot be read. */
  nameOf(path: string): string;
  parse(file: SetupFile): Promise<Definition<Item>>;
  /** `taken` has the names of the files that were not used, too. */
  loaded(items: Item[], taken: ReadonlySet<string>): void;
  sections?(ctx: AgentContext): Section[];
}

async function load<Item>({ host }: PluginContext, kind: Kind<Item>): Promise<void> {
  const problems: Problem[] = [];
  const places = placesOf(host, kind.folders, kind.personal);
  const found = await Promise.all(places.map((place) => findFiles(place, kind.pick, problems)));
  const files = places.flatMap(({ within }, index) => found[index]?.map((path) => ({ path, within })) ?? []);
  const owners = new Map<string, string>();
  const read = new Set<string>();
  const items: Item[] = [];
  for (const { path, within } of files) {
    let definition: Definition<Item>;
    let givenName = '';
    try {
      const { text, real } = await readSetupFile(path, within);
      // People link one product's folder to another's.
      if (read.size === read.add(real).size) continue;
      givenName = plainName(/^name\s*[:=](.*)/im.exec(text)?.[1] ?? '');
      definition = await kind.parse({ path, text });
    } catch (error) {
      problems.push(problemAt(path, error));
      definition = { name: givenName || kind.nameOf(path), problems: [] };
    }
    const owner = owners.get(definition.name);
    if (owner) {
      problems.push({
        path,
        severity: 'info',
        message: `Not used: ${owner} also defines "${definition.name}", and comes first.`,
      });
      continue;
    }
    owners.set(definition.name, path);
    problems.push(...definition.problems.map((problem) => ({ ...problem, path })));
    if (definition.item) items.push(definition.item);
  }
  kind.loaded(items, new Set(owners.keys()));
  host.report(kind.name, problems);
}

/** Keeps one kind of definition loaded: anew for each turn of the lead, when the workspace changes, and when an agent touches one. */
export function catalogue<Item>(plugin: PluginContext, kind: Kind<Item>): ContextSource {
  const { host } = plugin;
  let loading: Promise<unknown> = Promise.resolve();
  const reload = (): Promise<void> => {
    const next = loading.then(() => load(plugin, kind));
    loading = next.catch(() => undefined);
    return next;
  };
  const touches = (path: string): boolean =>
    placesOf(host, kind.folders, kind.personal).some(({ folder }) => isInside(folder, path));
  plugin.onChange(() => void reload().catch((error: unknown) => host.warn(`${kind.name}: ${messageOf(error)}`)));
  return {
    name: kind.name,
    prepare: reload,
    async sections(ctx, paths) {
      if (paths.some(touches)) await reload();
      return kind.sections?.(ctx) ?? [];
    },
  };
}
