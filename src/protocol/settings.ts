import * as z from 'zod';
import { backendSettings } from './backend-settings';
import { mcpSettings } from './mcp-settings';
import { modelSettings } from './model-settings';
import { PRESETS } from './presets';

export const settingsSchema = z.strictObject({
  ...modelSettings,
  ...backendSettings,
  ...mcpSettings,
  tools: z.record(z.string(), z.boolean()).default({}).describe('Whether the model is offered each tool.'),
  plugins: z
    .record(z.string(), z.union([z.boolean(), z.string().min(1)]))
    .default({})
    .describe('By plugin name: false switches a built-in off, and the absolute path of a module replaces it or adds a plugin.'),
  maxDepth: z.int().min(0).max(16).default(3).describe('Levels of subagents below the lead. 0 forbids delegation.'),
  permissions: z.enum(PRESETS).default('workspace').describe('What agents may do without asking.'),
  subagent: z
    .strictObject({
      backgroundMode: z
        .enum(['continuable', 'one-shot'])
        .default('continuable')
        .describe('With one-shot, the subagent tool waits by default, and runs as a job in the background.'),
      model: z.string().default('').describe("The model for subagents. Empty means their parent's."),
    })
    .prefault({}),
  ralph: z
    .strictObject({ maxRounds: z.int().min(1).default(64).describe('The default and the most rounds of a ralph loop.') })
    .prefault({}),
  limits: z
    .strictObject({
      agents: z.int().min(1).default(100).describe('Agents started per user message before Shoal pauses and asks.'),
      cost: z.number().positive().default(5).describe('USD spent per user message before Shoal pauses and asks.'),
      tokens: z.int().min(1).default(50_000_000).describe('Tokens used per user message before Shoal pauses and asks.'),
    })
    .prefault({}),
});

export type Settings = z.output<typeof settingsSchema>;

/** Settings as people write them: nested, or with dotted keys such as `limits.cost`. */
export type SettingsInput = Record<string, unknown>;

export class SettingsError extends Error {}

const isObject = (value: unknown): value is SettingsInput => typeof value === 'object' && value !== null && !Array.isArray(value);

function merge(base: unknown, over: unknown): unknown {
  if (!isObject(base) || !isObject(over)) return over;
  return { ...base, ...Object.fromEntries(Object.entries(over).map(([key, value]) => [key, merge(base[key], value)])) };
}

function nest(key: string, value: unknown): unknown {
  return key.split('.').reduceRight((inner, part) => ({ [part]: inner }), value);
}

function explain(issue: z.core.$ZodIssue): string {
  if (issue.code !== 'unrecognized_keys') return `Setting ${issue.path.join('.')}: ${issue.message}.`;
  const names = issue.keys.map((key) => [...issue.path, key].join('.')).join(', ');
  return `Unknown setting ${names}. The settings are ${Object.keys(settingsSchema.shape).join(', ')}.`;
}

/** Later layers win. Throws a SettingsError that names every wrong key. */
export function parseSettings(...layers: SettingsInput[]): Settings {
  const entries = layers.flatMap((layer) => Object.entries(layer));
  const input = entries.reduce<unknown>((all, [key, value]) => merge(all, nest(key, value)), {});
  // Compiling a parser costs more than it saves for one small object.
  const parsed = settingsSchema.safeParse(input, { jitless: true });
  if (!parsed.success) throw new SettingsError(parsed.error.issues.map(explain).join('\n'));
  return parsed.data;
}
