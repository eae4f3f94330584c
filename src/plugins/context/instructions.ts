import { existsSync } from 'node:fs';
import { basename, dirname, join, relative, sep } from 'node:path';
import type { Host, Problem } from '../../core/host';
import type { Plugin, Section } from '../../core/plugin';
import type { AgentContext } from '../../core/tool';
import { isInside, shownPath } from '../../system/files/paths';
import { entriesOf, type Place, problemAt, trustedRoots } from './files';

/** Of each folder's files, the first that has any text. */
const NAMES = ['AGENTS.override.md', 'AGENTS.md', 'CLAUDE.md'];
const isInstructionFile = (path: string): boolean => NAMES.some((name) => name.toLowerCase() === basename(path).toLowerCase());

/** From `top` down to `bottom`, both included. */
function between(top: string, bottom: string): string[] {
  return relative(top, bottom) === '' ? [top] : [...between(top, dirname(bottom)), bottom];
}

/** The repository that a workspace folder is part of, or else that folder. */
function topOf(root: string, folder = root): string {
  if (existsSync(join(folder, '.git'))) return folder;
  return dirname(folder) === folder ? root : topOf(root, dirname(folder));
}

/** The instruction files as they were when first needed. Each folder is listed once, however many agents ask. */
class Instructions {
  readonly #byFolder = new Map<string, Promise<Section[]>>();
  readonly #problems: Problem[] = [];
  readonly #roots: readonly string[];
  readonly #tops: string[];
  /** What every agent gets: the user's own, then the workspace's from the outermost folder in. */
  readonly standing: Promise<Section[]>;

  constructor(private readonly host: Host) {
    this.#roots = trustedRoots(host);
    this.#tops = this.#roots.map((root) => topOf(root));
    const folders = this.#roots.flatMap((root, index) => between(this.#tops[index] ?? root, root));
    this.standing = this.#all([{ folder: host.dataDir }, ...folders.map((folder) => ({ folder, within: this.#tops }))]);
  }

  /** Those of the folders between a workspace folder and these paths. */
  nested(paths: string[]): Promise<Section[]> {
    const folders = paths.flatMap((path) => {
      const root = this.#roots.find((each) => isInside(each, path));
      // A dependency's instructions are for its own authors.
      return root === undefined || relative(root, path).split(sep).includes('node_modules') ? [] : between(root, path);
    });
    return this.#all([...new Set(folders)].map((folder) => ({ folder, within: this.#tops })));
  }

  async #all(places: Place[]): Promise<Section[]> {
    const known = this.#byFolder.size;
    const sections = await Promise.all(
      places.map((place) => {
        const loading = this.#byFolder.get(place.folder) ?? this.#load(place);
        this.#byFolder.set(place.folder, loading);
        return loading;
      }),
    );
    if (known === 0 || (this.#byFolder.size > known && this.#problems.length > 0))
      this.host.report('instructions', [...this.#problems]);
    return sections.flat();
  }

  async #load({ folder, within }: Place): Promise<Section[]> {
    for (const path of await this.#candidates(folder).catch(() => [])) {
      try {
        const text = await (await import('./instruction-file')).readInstructions(path, within, this.#problems);
        if (!text) continue;
        const shown = (each: string): string => shownPath({ cwd: this.host.roots[0] }, each);
        const isEverywhere = !within || this.#roots.every((root) => isInside(folder, root));
        const title = `Instructions from ${shown(path)}${isEverywhere ? '' : `, for files in ${shown(folder)}`}. Follow them:`;
        return [{ name: `instructions:${shown(folder)}`, text: `${title}\n${text}` }];
      } catch (error) {
        this.#problems.push(problemAt(path, error));
      }
    }
    return [];
  }

  async #candidates(folder: string): Promise<string[]> {
    const names = (await entriesOf(folder)).map(({ name }) => name);
    const isRoot = this.#roots.includes(folder);
    // Deeper down, an agents.md is more likely a page about agents.
    const find = (wanted: string): string | undefined =>
      names.includes(wanted) ? wanted : names.find((name) => isRoot && name.toLowerCase() === wanted.toLowerCase());
    const found = NAMES.flatMap((name) => find(name) ?? []).map((name) => join(folder, name));
    const tucked = join(folder, '.claude', 'CLAUDE.md');
    return isRoot && names.includes('.claude') && existsSync(tucked) ? [...found, tucked] : found;
  }
}

/** An isolated agent works on a copy, and follows the instructions of the original. */
function inWorkspace({ rights, host }: AgentContext, path: string): string {
  const [root] = host.roots;
  return rights.isolated && root && rights.cwd && isInside(rights.cwd, path) ? join(root, relative(rights.cwd, path)) : path;
}

export const instructions: Plugin = ({ context, host, onChange }) => {
  let current: Instructions | undefined;
  const reload = (): Instructions => (current = new Instructions(host));
  onChange(reload);
  context.register({
    name: 'instructions',
    prepare: async () => void (await reload().standing),
    async sections(ctx, paths) {
      const files = !current || paths.some(isInstructionFile) ? reload() : current;
      return paths.length === 0 ? files.standing : files.nested(paths.map((path) => inWorkspace(ctx, path)));
    },
  });
  return () => host.report('instructions', []);
};
