import * as z from 'zod';
import { settingsSchema } from '../../src/protocol/settings';
import { createHarness } from '../../src/sdk';
import { isOpenToWorkspace } from '../../src/vscode/settings/resolve';

type Schema = z.core.JSONSchema.JSONSchema;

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
      { type: 'boolean', default: !optIn, description: `Offer the model the ${name} tool.` },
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
  const settings = [...flatten(schema).filter(([key]) => key !== 'tools'), ...toolSwitches()];
  const properties = settings.map(([key, member], order) => {
    const scope = isOpenToWorkspace(key) ? 'window' : 'application';
    return [`shoal.${key}`, { ...member, description: `%setting.${key}%`, scope, order }] as const;
  });
  const texts = settings.map(([key, { description }]) => {
    if (!description) throw new Error(`The setting ${key} needs a .describe().`);
    return [`setting.${key}`, description] as const;
  });
  return { properties: Object.fromEntries(properties), texts: Object.fromEntries(texts) };
}
