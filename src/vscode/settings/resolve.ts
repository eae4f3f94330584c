// Turns the user's and the workspace's raw values into settings. It needs no editor, so that the manifest's script can use it.
import { type Preset, PRESETS } from '../../protocol/presets';
import { parseSettings, type Settings, type SettingsInput, settingsSchema } from '../../protocol/settings';
import { messageOf } from '../../protocol/text';

/** Numbers that a workspace may lower, and never raise. */
const LOWERABLE = ['maxDepth', 'ralph.maxRounds', 'limits.agents', 'limits.cost', 'limits.tokens'];
const FREE = ['model', 'effort', 'stallSeconds', 'subagent.model', 'subagent.backgroundMode'];

/** A workspace may also narrow `permissions` and switch tools. Any other setting is the user's alone, new ones included. */
export function isOpenToWorkspace(key: string): boolean {
  return LOWERABLE.includes(key) || FREE.includes(key) || key === 'permissions' || key.startsWith('tools.');
}

export interface Resolved {
  settings: Settings;
  /** What is wrong with the user's values. While there is any, agents can only read. */
  wrong: string[];
  /** The workspace's keys that have no effect. */
  ignored: string[];
}

type Entry = [key: string, value: unknown];

const isObject = (value: unknown): value is SettingsInput => typeof value === 'object' && value !== null && !Array.isArray(value);

/** The smallest parts that can be wrong by themselves: `maxDepth`, `limits.cost`, one tool, one model. */
function entries(values: SettingsInput): { key: string; value: unknown; layer: SettingsInput }[] {
  return Object.entries(values).flatMap(([group, whole]) => {
    const parts: Entry[] = isObject(whole) && Object.hasOwn(settingsSchema.shape, group) ? Object.entries(whole) : [];
    if (parts.length === 0) return [{ key: group, value: whole, layer: { [group]: whole } }];
    return parts.map(([name, value]) => ({ key: `${group}.${name}`, value, layer: { [group]: { [name]: value } } }));
  });
}

function faultOf(layer: SettingsInput): string | undefined {
  try {
    parseSettings(layer);
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}

/** What stands in for a wrong value, where the default might allow more than was meant. */
function standIn(key: string): SettingsInput[] {
  const [, group, name = ''] = /^(tools|plugins)\.(.+)$/.exec(key) ?? [];
  if (group) return [{ [group]: { [name]: false } }];
  if (key === 'permissions') return [{ permissions: 'read-only' }];
  return key === 'maxDepth' ? [{ maxDepth: 0 }] : [];
}

function widens(key: string, value: unknown, own: Settings): boolean {
  const limit = key.split('.').reduce<unknown>((group, name) => (isObject(group) ? group[name] : undefined), own);
  if (key === 'permissions') return PRESETS.indexOf(value as Preset) > PRESETS.indexOf(own.permissions);
  if (key.startsWith('tools.')) return value === true && own.tools[key.slice('tools.'.length)] === false;
  return LOWERABLE.includes(key) && typeof value === 'number' && value > Number(limit);
}

/** `faults` are those that the caller has found in the user's values. */
export function resolveSettings(user: SettingsInput, workspace: SettingsInput, faults: string[] = []): Resolved {
  const wrong = [...faults];
  const layers = entries(user).flatMap(({ key, layer }) => {
    const fault = faultOf(layer);
    if (fault) wrong.push(fault);
    return fault ? standIn(key) : [layer];
  });
  // A misspelt key may have been meant to narrow rights.
  if (wrong.length > 0) layers.push({ permissions: 'read-only' });
  const own = parseSettings(...layers);

  const ignored: string[] = [];
  const narrowing = entries(workspace).flatMap(({ key, value, layer }) => {
    if (isObject(value) && Object.keys(value).length === 0) return [];
    const allowed = isOpenToWorkspace(key) && !widens(key, value, own);
    if (allowed && !faultOf(layer)) return [layer];
    ignored.push(key);
    return allowed ? standIn(key) : [];
  });
  return { settings: narrowing.length > 0 ? parseSettings(...layers, ...narrowing) : own, wrong, ignored };
}
