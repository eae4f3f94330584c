// A page is told the workbench's colours but not those of code, so they are read from the theme's own file.
import { parse } from 'jsonc-parser';
import * as vscode from 'vscode';

/** For each kind of token that the page highlights, the scope whose colour it takes. */
const SCOPES = {
  keyword: 'storage.type',
  string: 'string.quoted',
  number: 'constant.numeric',
  literal: 'constant.language',
  variable: 'variable.other',
  attribute: 'entity.other.attribute-name',
  tag: 'entity.name.tag',
  function: 'entity.name.function',
  type: 'entity.name.type',
  comment: 'comment.line',
};

const THEME_SETTINGS = [
  'colorTheme',
  'preferredDarkColorTheme',
  'preferredLightColorTheme',
  'preferredHighContrastColorTheme',
  'preferredHighContrastLightColorTheme',
];

interface Rule {
  scope?: string | string[];
  settings?: { foreground?: string };
}

interface Contributions {
  contributes?: { themes?: { id?: string; label?: string; uiTheme?: string; path: string }[] };
}

function activeTheme(): vscode.Uri | undefined {
  const kind = ['vs', 'vs-dark', 'hc-black', 'hc-light'][vscode.window.activeColorTheme.kind - 1];
  const themes = vscode.extensions.all.flatMap(({ packageJSON, extensionUri }) =>
    ((packageJSON as Contributions).contributes?.themes ?? [])
      .filter(({ uiTheme }) => uiTheme === kind)
      .map(({ id, label, path }) => ({ name: id ?? label, uri: vscode.Uri.joinPath(extensionUri, path) })),
  );
  const follows = vscode.workspace.getConfiguration('window').get<boolean>('autoDetectColorScheme');
  const names = THEME_SETTINGS.slice(follows ? 1 : 0).map((setting) =>
    vscode.workspace.getConfiguration('workbench').get(setting),
  );
  return names.flatMap((wanted) => themes.filter(({ name }) => name === wanted))[0]?.uri;
}

async function rulesOf(theme: vscode.Uri): Promise<Rule[]> {
  const text = new TextDecoder().decode(await vscode.workspace.fs.readFile(theme));
  const { include, tokenColors } = parse(text) as { include?: string; tokenColors?: unknown };
  const inherited = include ? await rulesOf(vscode.Uri.joinPath(theme, '..', include)) : [];
  return [...inherited, ...(Array.isArray(tokenColors) ? (tokenColors as Rule[]) : [])];
}

/** Empty when the theme cannot be read, as when it is installed on the other side of a remote connection. */
export async function tokenColours(): Promise<Record<string, string>> {
  const theme = activeTheme();
  const rules = theme ? await rulesOf(theme).catch(() => []) : [];
  // The longest selector wins, and then the last.
  const selectors = rules
    .flatMap(({ scope = [], settings }) =>
      [scope]
        .flat()
        .join()
        .split(',')
        .map((name) => ({ name: name.trim(), colour: settings?.foreground })),
    )
    .filter(({ colour }) => colour)
    .sort((a, b) => a.name.length - b.name.length);
  if (selectors.length === 0) return {};
  const colourOf = (scope: string): string =>
    selectors.findLast(({ name }) => `${scope}.`.startsWith(`${name}.`))?.colour ?? 'currentColor';
  return Object.fromEntries(Object.entries(SCOPES).map(([token, scope]) => [`--token-${token}`, colourOf(scope)]));
}
