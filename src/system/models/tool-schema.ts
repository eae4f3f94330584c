import type { Server } from '../../protocol/model-servers';

type Schema = Record<string, unknown>;

const HOLD_SCHEMAS = ['items', 'prefixItems', 'additionalProperties', 'anyOf', 'oneOf', 'allOf', 'not'];
const HOLD_NAMED_SCHEMAS = ['properties', 'patternProperties', '$defs', 'definitions'];
const GIVE_A_TYPE = ['type', 'anyOf', 'oneOf', 'allOf', '$ref'];
const ANY_TYPE = ['string', 'number', 'boolean', 'object', 'array'].map((type) => ({ type }));

function inferredType({ properties, items, enum: values }: Schema): Schema {
  if (properties) return { type: 'object' };
  if (items) return { type: 'array' };
  const sample: unknown = Array.isArray(values) ? values[0] : undefined;
  return ['string', 'number', 'boolean'].includes(typeof sample) ? { type: typeof sample } : { anyOf: ANY_TYPE };
}

function adapt(node: unknown, server: Server): unknown {
  if (Array.isArray(node)) return node.map((each) => adapt(each, server));
  if (typeof node !== 'object' || node === null) return node;
  const schema: Schema = { ...node };
  if ('const' in schema) schema.enum = [schema.const];
  for (const keyword of server.refusedKeywords ?? []) delete schema[keyword];
  for (const keyword of HOLD_SCHEMAS) if (schema[keyword]) schema[keyword] = adapt(schema[keyword], server);
  for (const keyword of HOLD_NAMED_SCHEMAS) {
    const named = Object.entries(schema[keyword] ?? {});
    if (named.length > 0) schema[keyword] = Object.fromEntries(named.map(([name, each]) => [name, adapt(each, server)]));
  }
  return server.needsTypes && !GIVE_A_TYPE.some((keyword) => keyword in schema) ? { ...inferredType(schema), ...schema } : schema;
}

/** A tool's parameters as this server takes them. What is dropped here is still checked when the call is made. */
export function toolSchema(parameters: Schema, server: Server): Schema {
  const schema = { type: 'object', properties: {}, ...parameters };
  return server.refusedKeywords || server.needsTypes ? (adapt(schema, server) as Schema) : schema;
}
