import * as vscode from 'vscode';
import type { Preset } from '../../protocol/presets';
import { oneLine } from '../../protocol/text';
import { inform, warn, withoutIcons } from '../messages';
import type { Session } from '../session';
import { switchTools } from '../settings/configuration';

export async function configureTools({ harness }: Session): Promise<void> {
  const items = harness.tools.list().map(({ name, description, optIn }) => ({
    name,
    label: withoutIcons(name),
    description: withoutIcons(oneLine(description, 200)),
    picked: harness.settings.tools[name] ?? !optIn,
  }));
  const chosen = await vscode.window.showQuickPick(items, {
    title: vscode.l10n.t('Configure Tools'),
    placeHolder: vscode.l10n.t('The tools that the model is offered, from its next turn'),
    canPickMany: true,
  });
  if (!chosen) return;
  const changed = items.filter((item) => item.picked !== chosen.includes(item));
  await switchTools(Object.fromEntries(changed.map(({ name, picked }) => [name, !picked])));
  const overruled = changed.filter(({ name, picked }) => harness.settings.tools[name] === picked).map(({ name }) => name);
  if (overruled.length > 0) void warn(vscode.l10n.t("This workspace's settings switch these off: {0}", overruled.join(', ')));
}

export async function choosePermissions({ conversation, harness, host }: Session): Promise<void> {
  if (!host.trusted) {
    const manage = await inform(vscode.l10n.t('In Restricted Mode, agents can only read.'), vscode.l10n.t('Manage Trust'));
    if (manage) await vscode.commands.executeCommand('workbench.trust.manage');
    return;
  }
  const details: Record<Preset, string> = {
    'read-only': vscode.l10n.t('Agents read and search, and change nothing.'),
    workspace: vscode.l10n.t('Agents edit this workspace and run sandboxed commands. For anything more, they ask.'),
    full: vscode.l10n.t('Agents do anything that you can, with no sandbox and without asking.'),
  };
  const current = conversation.state.preset ?? harness.settings.permissions;
  const items = Object.entries(details).map(([label, detail]) => ({
    label: label as Preset,
    description: label === current ? vscode.l10n.t('current') : undefined,
    detail,
  }));
  const choice = await vscode.window.showQuickPick(items, { placeHolder: vscode.l10n.t('Permissions for this conversation') });
  if (choice) conversation.setPreset(choice.label);
}

export async function openSettings({ context }: Session): Promise<void> {
  await vscode.commands.executeCommand('workbench.action.openSettings', `@ext:${context.extension.id}`);
}
