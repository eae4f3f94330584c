import { basename, join, posix } from 'node:path';
import * as vscode from 'vscode';
import type { Host } from '../../core/host';
import type { Mention } from '../../protocol/view/messages';
import { ripgrep } from '../../system/files/ripgrep';

const MOST_FILES = 50_000;
const MOST_MATCHES = 30;
const FRESH_MS = 10_000;

/** What agents can find too: files that no .gitignore hides, and their folders. */
async function listWorkspace(host: Host): Promise<Mention[]> {
  const all = new Map<string, Mention>();
  const signal = new AbortController().signal;
  for (const cwd of host.roots) {
    const prefix = host.roots.length > 1 ? `${basename(cwd)}/` : '';
    await ripgrep({ host, signal }, { cwd, args: ['--files', '--glob=!node_modules'], separator: '\0' }, (file) => {
      for (let path = file; path !== '.' && !all.has(join(cwd, path)); path = posix.dirname(path)) {
        all.set(join(cwd, path), { label: `${prefix}${path}${path === file ? '' : '/'}`, path: join(cwd, path) });
      }
      return all.size < MOST_FILES;
    });
  }
  return [...all.values()];
}

/** Lower is better: the name starts with it, the name has it, the path has it, the path has its letters in order. */
function rank(label: string, query: string): number | undefined {
  const inName = posix.basename(label).indexOf(query);
  if (inName >= 0) return inName === 0 ? 0 : 1;
  if (label.includes(query)) return 2;
  let at = 0;
  for (const letter of query) if ((at = label.indexOf(letter, at) + 1) === 0) return undefined;
  return 3;
}

/** Finds files and folders for `@`. */
export class Mentions {
  #listing?: Promise<Mention[]>;

  constructor(private readonly host: Host) {}

  async search(query: string): Promise<Mention[]> {
    if (!this.#listing) setTimeout(() => (this.#listing = undefined), FRESH_MS).unref();
    const wanted = query.toLowerCase();
    const active = vscode.window.activeTextEditor?.document.uri.fsPath;
    const ranks: Mention[][] = [[], [], [], []];
    for (const mention of await (this.#listing ??= listWorkspace(this.host)))
      ranks[rank(mention.label.toLowerCase(), wanted) ?? -1]?.push(mention);
    const size = ({ label, path }: Mention): number => (path === active ? 0 : label.length);
    return ranks.flatMap((matches) => matches.sort((a, b) => size(a) - size(b))).slice(0, MOST_MATCHES);
  }
}
