import * as z from 'zod';
import { settingsSchema } from '../../src/protocol/settings';
import { createHarness } from '../../src/sdk';
import { isOpenToWorkspace } from '../../src/vscode/settings/resolve';

type Schema = z.core.JSONSchema.JSONSchema;

/** The Settings editor shows these first, and the rest in the schema's order. */
const FIRST = ['model', 'effort', 'models', 'permissions', 'limits', 'maxDepth', 'subagent', 'ralph', 'tools', 'otherTools'];

function rank(key: string): number {
  const place = FIRST.findIndex((group) => `${key}.`.startsWith(`${group}.`));
  return place < 0 ? FIRST.length : place;
}

/** A group such as `limits` becomes one setting for each of its members. */
function flatten(schema: Schema, prefix = ''): [string, Schema][] {
  return Object.entries((schema.properties ?? {}) as Record<string, Schema>).flatMap(([name, member]) =>
    member.properties && !prefix ? flatten(member, `${name}.`) : [[prefix + name, member]],
  );
}

function toolSwitches(): [string, Schema][] {
  const switches = createHarness({ env: {} })
    .tools.list()
    .map(({ name, optIn }): [string, Schema] => [
      `tools.${name}`,
      { type: 'boolean', default: !optIn, description: 'Offer the model this tool.' },
    ]);
  const description = 'Whether the model is offered each tool of a plugin or an MCP server, by name.';
  return [...switches, ['otherTools', { type: 'object', additionalProperties: { type: 'boolean' }, default: {}, description }]];
}

/** The manifest's `configuration.properties`, and the English texts that they name. */
export function describeSettings(): { properties: Record<string, unknown>; texts: Record<string, string> } {
  const schema = z.toJSONSchema(settingsSchema, {
    io: 'input',
    target: 'draft-7',
    override({ jsonSchema }) {
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
      // It says only that keys are strings, and keeps the Settings editor from showing a table.
      if (JSON.stringify(jsonSchema.propertyNames) === '{"type":"string"}') delete jsonSchema.propertyNames;
    },
  });
  const settings = [...flatten(schema).filter(([key]) => key !== 'tools'), ...toolSwitches()].sort(
    ([a], [b]) => rank(a) - rank(b),
  );
  const texts: Record<string, string> = {};
  const keys = new Map<string, string>();
  /** Moves descriptions, nested ones too, into `texts`. Equal texts share a key, and so a translation. */
  const localise = (member: Schema, key: string): Schema => {
    const { description, properties, additionalProperties: values } = member;
    if (description && !keys.has(description)) {
      keys.set(description, key);
      texts[key] = description;
    }
    const members = Object.entries((properties ?? {}) as Record<string, Schema>);
    return {
      ...member,
      ...(description && { description: `%${keys.get(description)}%` }),
      ...(properties && {
        properties: Object.fromEntries(members.map(([name, each]) => [name, localise(each, `${key}.${name}`)])),
      }),
      ...(typeof values === 'object' && { additionalProperties: localise(values, key) }),
    };
  };
  const properties = settings.map(([key, member], order) => {
    if (!member.description) throw new Error(`The setting ${key} needs a .describe().`);
    const scope = isOpenToWorkspace(key) ? 'window' : 'application';
    const text = key.startsWith('tools.') ? 'setting.tools' : `setting.${key}`;
    return [`shoal.${key}`, { ...localise(member, text), scope, order }] as const;
  });
  return { properties: Object.fromEntries(properties), texts };
}
