import * as vscode from 'vscode';
import type { PluginInfo } from '../core/plugin-host';
import { registerCommand } from './commands/register';
import { facts } from './labels';
import type { Session } from './session';
import { updateEntries } from './settings/configuration';
import { throttle } from './throttle';

type Element = PluginInfo | vscode.TreeItem;

function giftsOf({ providers, tools, models }: PluginInfo): vscode.TreeItem[] {
  const items = (names: string[], description: string, icon: string): vscode.TreeItem[] =>
    names.map((label) => ({ label, description, iconPath: new vscode.ThemeIcon(icon) }));
  return [
    ...items(providers, vscode.l10n.t('provider'), 'type-hierarchy-sub'),
    ...items(tools, vscode.l10n.t('tool'), 'tools'),
    ...items(models, vscode.l10n.t('model'), 'sparkle'),
  ];
}

function itemOf(plugin: PluginInfo): vscode.TreeItem {
  const { name, source, state, error, providers, tools, models } = plugin;
  const gifts = [...providers, ...tools, ...models].join(', ');
  const description = facts(state === 'off' && vscode.l10n.t('off'), error, source !== 'built-in' && source, gifts);
  return {
    id: name,
    label: name,
    description,
    tooltip: facts(name, description),
    iconPath: new vscode.ThemeIcon({ loaded: 'plug', off: 'circle-slash', failed: 'error' }[state]),
    // Switching off a module would lose its path, so that is left to the settings.
    contextValue: state === 'off' ? 'off' : source === 'built-in' || source === 'extension' ? 'on' : undefined,
    collapsibleState: gifts ? vscode.TreeItemCollapsibleState.Collapsed : vscode.TreeItemCollapsibleState.None,
  };
}

/** The Plugins view, which stays out of the sidebar until it is asked for. */
export function register(session: Session): vscode.Disposable {
  const changed = new vscode.EventEmitter<void>();
  const refresh = throttle(250, () => changed.fire());
  const setShown = (shown: boolean): Thenable<unknown> =>
    vscode.commands.executeCommand('setContext', 'shoal.pluginsShown', shown);
  const switchTo = (value: false | undefined) => (plugin?: PluginInfo) =>
    plugin && updateEntries('plugins', { [plugin.name]: value });
  return vscode.Disposable.from(
    refresh,
    { dispose: session.harness.onChange(refresh) },
    vscode.window.registerTreeDataProvider<Element>('shoal.plugins', {
      onDidChangeTreeData: changed.event,
      getChildren: (element) => (!element ? session.harness.plugins.list() : 'source' in element ? giftsOf(element) : []),
      getTreeItem: (element) => ('source' in element ? itemOf(element) : element),
    }),
    registerCommand(session, 'showPlugins', async () => {
      await setShown(true);
      await vscode.commands.executeCommand('shoal.plugins.focus');
    }),
    registerCommand(session, 'hidePlugins', () => setShown(false)),
    registerCommand(session, 'enablePlugin', switchTo(undefined)),
    registerCommand(session, 'disablePlugin', switchTo(false)),
  );
}
