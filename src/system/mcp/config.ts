// The MCP servers that a workspace describes, in VS Code's format or in Claude Code's.
import { stat } from 'node:fs/promises';
import { findNodeAtLocation, getNodeValue, type JSONPath, type ParseError, parseTree, printParseErrorCode } from 'jsonc-parser';
import * as z from 'zod';
import type { Host, Problem } from '../../core/host';
import type { Settings } from '../../protocol/settings';
import { messageOf } from '../../protocol/text';
import { readText } from '../files/text';
import { homeOf } from '../policy/paths';
import { type ConfigFile, configFiles } from './files';

const MOST_BYTES = 1_000_000;
const TRANSPORTS = ['stdio', 'http', 'streamable-http', 'streamablehttp', 'sse'] as const;
const IGNORED: Record<string, string> = {
  oauth: 'Shoal does not sign in with OAuth. Give the server a token in "headers".',
  sandboxEnabled: 'Shoal does not sandbox MCP servers.',
};

const scalar = z.union([z.string(), z.number(), z.boolean()], 'Give a string').transform(String);
const filled = z.string().trim().min(1);

const definitionSchema = z
  .object({
    type: z.string().trim().toLowerCase().pipe(z.enum(TRANSPORTS, 'Use "stdio", "http" or "sse"')).optional(),
    command: filled.optional(),
    args: z.array(scalar).default([]),
    cwd: filled.optional(),
    env: z.record(z.string(), scalar.nullable()).default({}),
    envFile: filled.optional(),
    url: filled.optional(),
    headers: z.record(z.string(), scalar).default({}),
  })
  .refine(({ command, url }) => !command !== !url, 'Give it either a "command" or a "url"')
  .refine(({ type, command }) => !type || (type === 'stdio') === !!command, 'Its "type" does not go with its "command" or "url"');

const inputSchema = z.object({
  id: z.string(),
  description: z.string().optional(),
  default: scalar.optional(),
  password: z.boolean().optional(),
});

/** As it is written, with its variables. */
export type Definition = z.output<typeof definitionSchema>;
export type Input = z.output<typeof inputSchema>;

export interface ServerConfig {
  name: string;
  /** Where its relative paths start. */
  root: string;
  /** Absent for one from the user's own settings. */
  source?: { path: string; line: number };
  definition: Definition;
  /** Those that the definition uses. */
  inputs: Input[];
}

const isTable = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

function inputsOf(definition: Definition, declared: unknown): Input[] {
  const known = (Array.isArray(declared) ? declared : []).flatMap((each) => inputSchema.safeParse(each).data ?? []);
  const ids = new Set(JSON.stringify(definition).match(/(?<=\$\{input:)[^{}]+(?=\})/g));
  return [...ids].map((id) => known.find((input) => input.id === id) ?? { id });
}

function serversIn(text: string, file: ConfigFile, report: (problem: Omit<Problem, 'path'>) => void): ServerConfig[] {
  const errors: ParseError[] = [];
  const tree = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  const lineAt = (offset: number): number => text.slice(0, offset).split('\n').length;
  if (errors[0]) {
    const message = `This is not valid JSON (${printParseErrorCode(errors[0].error)}), so none of its MCP servers is used.`;
    report({ line: lineAt(errors[0].offset), severity: 'error', message });
  }
  if (errors[0] || !tree) return [];
  const lineOf = (...path: JSONPath): number => {
    const node = findNodeAtLocation(tree, path);
    return node ? lineAt(node.offset) : lineOf(...path.slice(0, -1));
  };

  const json: unknown = getNodeValue(tree);
  const top = isTable(json) ? json : { json };
  const tables = Object.entries(top).flatMap(([key, table]) =>
    /^(mcp)?servers$/i.test(key) && isTable(table) ? [{ key, table }] : [],
  );
  if (tables.length === 0 && Object.keys(top).some((key) => key !== 'inputs')) {
    report({ line: 1, severity: 'error', message: 'List MCP servers by name in an object under "servers" or "mcpServers".' });
  }
  return tables.flatMap(({ key, table }) =>
    Object.entries(table).flatMap(([name, written]): ServerConfig[] => {
      const fields = isTable(written) ? written : {};
      if (fields.disabled === true || fields.enabled === false) return [];
      const { data: definition, error } = definitionSchema.safeParse(written);
      for (const { path, message } of error?.issues ?? []) {
        const line = lineOf(key, name, ...(path as JSONPath));
        report({
          line,
          severity: 'error',
          message: `MCP server "${name}" is skipped. ${path.length ? `${path.join('.')}: ` : ''}${message}.`,
        });
      }
      for (const field of Object.keys(fields).filter((each) => fields[each] && !(each in definitionSchema.shape))) {
        const message = `MCP server "${name}": "${field}" is ignored. ${IGNORED[field] ?? ''}`.trim();
        report({ line: lineOf(key, name, field), severity: field in IGNORED ? 'warning' : 'info', message });
      }
      const source = { path: file.path, line: lineOf(key, name) };
      return definition ? [{ name, root: file.root, source, definition, inputs: inputsOf(definition, top.inputs) }] : [];
    }),
  );
}

export async function readServers(
  host: Host,
  { mcpServers }: Settings,
): Promise<{ servers: ServerConfig[]; problems: Problem[] }> {
  const servers = new Map<string, ServerConfig>();
  for (const [name, definition] of Object.entries(mcpServers)) {
    servers.set(name, { name, root: host.roots[0] ?? homeOf(host), definition, inputs: inputsOf(definition, []) });
  }
  const problems: Problem[] = [];
  for (const file of configFiles(host)) {
    const report = (problem: Omit<Problem, 'path'>): void => void problems.push({ path: file.path, ...problem });
    try {
      const stats = await stat(file.path);
      if (!stats.isFile() || stats.size > MOST_BYTES) throw new Error('It must be a file of at most 1 MB.');
      for (const server of serversIn(await readText(file.path), file, report)) {
        const earlier = servers.get(server.name);
        if (!earlier) servers.set(server.name, server);
        else
          report({
            line: server.source?.line,
            severity: 'info',
            message: `MCP server "${server.name}" is taken from ${earlier.source?.path ?? 'your settings'}.`,
          });
      }
    } catch (error) {
      report({ severity: 'error', message: `Its MCP servers cannot be read. ${messageOf(error)}` });
    }
  }
  return { servers: [...servers.values()], problems };
}

/** Where the value of an input is kept among the host's secrets. */
export function inputSecret({ root }: ServerConfig, { id }: Input): string {
  return `mcp-input ${JSON.stringify([root, id])}`;
}
