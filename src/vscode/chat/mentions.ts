import { posix } from 'node:path';
import * as vscode from 'vscode';
import type { Mention } from '../../protocol/view/messages';

const MOST_FILES = 50_000;
const MOST_MATCHES = 30;
const FRESH_MS = 10_000;

async function listWorkspace(): Promise<Mention[]> {
  const files = await vscode.workspace.findFiles('**/*', '**/{node_modules,.git}/**', MOST_FILES);
  const all = new Map<string, Mention>();
  for (const file of files) {
    const label = vscode.workspace.asRelativePath(file);
    all.set(label, { label, uri: file.toString(), folder: false });
    for (
      let [dir, uri] = [posix.dirname(label), file];
      dir.length > 0 && dir !== '.' && !all.has(dir);
      dir = posix.dirname(dir)
    ) {
      uri = vscode.Uri.joinPath(uri, '..');
      all.set(dir, { label: `${dir}/`, uri: uri.toString(), folder: true });
    }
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

  async search(query: string): Promise<Mention[]> {
    if (!this.#listing) setTimeout(() => (this.#listing = undefined), FRESH_MS).unref();
    const wanted = query.toLowerCase();
    const active = vscode.window.activeTextEditor?.document.uri.toString();
    const ranks: Mention[][] = [[], [], [], []];
    for (const mention of await (this.#listing ??= listWorkspace()))
      ranks[rank(mention.label.toLowerCase(), wanted) ?? -1]?.push(mention);
    const size = ({ label, uri }: Mention): number => (uri === active ? 0 : label.length);
    return ranks.flatMap((matches) => matches.sort((a, b) => size(a) - size(b))).slice(0, MOST_MATCHES);
  }
}
