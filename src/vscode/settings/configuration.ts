import * as vscode from 'vscode';
import { type Settings, type SettingsInput, settingsSchema } from '../../protocol/settings';
import { warn } from '../messages';
import { resolveSettings } from './resolve';

/** VS Code writes only keys that the manifest names, so the switches of tools that it cannot know are kept here. */
const OTHER_TOOLS = 'otherTools';

let lastComplaint = '';

type Scope = 'globalValue' | 'workspaceValue';
type Inspect = (key: string) => Partial<Record<Scope, SettingsInput>> | undefined;

/** Inspects each key once, since each inspection adds to the time of activation. */
function inspector(): Inspect {
  const configuration = vscode.workspace.getConfiguration();
  const known = new Map<string, ReturnType<Inspect>>();
  return (key) => known.get(key) ?? known.set(key, configuration.inspect<SettingsInput>(key)).get(key);
}

/**
 * Each scope is read by itself. In the merged view, a workspace can reach a user-only setting
 * through a key that the manifest does not name, such as `shoal.acpAgents.x`.
 */
function valuesIn(scope: Scope, inspect: Inspect): SettingsInput {
  const read = (key: string): SettingsInput | undefined => inspect(key)?.[scope];
  const section = read('shoal') as Record<string, SettingsInput> | undefined;
  // In a profile, the user-only settings are missing from the section as a whole.
  const keys = new Set([...Object.keys(settingsSchema.shape), ...Object.keys(section ?? {})]);
  const values = [...keys]
    .map((key) => [key, read(`shoal.${key}`) ?? section?.[key]] as const)
    .filter(([, value]) => value !== undefined);
  const { [OTHER_TOOLS]: others, ...rest } = Object.fromEntries(values);
  return others ? { ...rest, tools: { ...rest.tools, ...others } } : rest;
}

function isDeclared(tool: string): boolean {
  return vscode.workspace.getConfiguration('shoal').inspect(`tools.${tool}`)?.defaultValue !== undefined;
}

/** The schema takes any name, but a misspelt one would leave its tool on. */
function unknownTools(inspect: Inspect): string[] {
  const switches: unknown = inspect('shoal.tools')?.globalValue;
  return Object.keys(typeof switches === 'object' ? (switches ?? {}) : {})
    .filter((name) => !isDeclared(name))
    .map((name) => vscode.l10n.t('There is no built-in tool {0}. Switch the tools of plugins in shoal.otherTools.', name));
}

/** Never throws: it says what is wrong, once, and goes on with no more rights than were meant. */
export function readSettings(): Settings {
  const inspect = inspector();
  const [user, workspace] = [valuesIn('globalValue', inspect), valuesIn('workspaceValue', inspect)];
  const { settings, wrong, ignored } = resolveSettings(user, workspace, unknownTools(inspect));
  const complaint = [...wrong, ...ignored].join();
  if (complaint !== lastComplaint) {
    if (wrong.length > 0) {
      const message = vscode.l10n.t('Shoal is read-only until its settings are fixed. {0}', wrong.join(' '));
      void offerFile(message, 'workbench.action.openSettingsJson');
    }
    if (ignored.length > 0) {
      const message = vscode.l10n.t(
        'Shoal ignores these workspace settings: {0}. They are wrong, or only your user settings can set them so.',
        ignored.map((key) => `shoal.${key}`).join(', '),
      );
      void offerFile(message, 'workbench.action.openWorkspaceSettingsFile');
    }
  }
  lastComplaint = complaint;
  return settings;
}

async function offerFile(message: string, command: string): Promise<void> {
  if (await warn(message, vscode.l10n.t('Open Settings'))) await vscode.commands.executeCommand(command);
}

/** Changes entries of an object in the user's settings. Undefined removes one. */
export async function updateEntries(key: string, changes: Record<string, unknown>): Promise<void> {
  const configuration = vscode.workspace.getConfiguration('shoal');
  const value = { ...configuration.inspect<object>(key)?.globalValue, ...changes };
  await configuration.update(key, value, vscode.ConfigurationTarget.Global);
}

/** Switches tools on or off in the user's settings. */
export async function switchTools(switches: Record<string, boolean>): Promise<void> {
  for (const [name, on] of Object.entries(switches)) {
    const configuration = vscode.workspace.getConfiguration('shoal');
    if (isDeclared(name)) await configuration.update(`tools.${name}`, on, vscode.ConfigurationTarget.Global);
    else await updateEntries(OTHER_TOOLS, { [name]: on });
  }
}
