// The MCP servers that a workspace describes, in VS Code's format or in Claude Code's.
import { stat } from 'node:fs/promises';
import type { JSONPath } from 'jsonc-parser';
import * as z from 'zod';
import type { Host, Problem } from '../../core/host';
import type { Settings } from '../../protocol/settings';
import { messageOf } from '../../protocol/text';
import { homeOf } from '../policy/paths';
import { type ConfigFile, configFiles } from './files';
import { parseJsonc, readConfigFile } from '../files/jsonc';

const MOST_SERVERS = 200;
const MOST_PROBLEMS = 200;
const TRANSPORTS = ['stdio', 'http', 'streamable-http', 'streamablehttp', 'sse'] as const;
const IGNORED = new Map([
  ['oauth', 'Shoal does not sign in with OAuth. Give the server a token in "headers".'],
  ['sandboxEnabled', 'Shoal does not sandbox MCP servers.'],
]);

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

function inputsOf(definition: Definition, declared = new Map<string, Input>()): Input[] {
  const ids = new Set(JSON.stringify(definition).match(/(?<=\$\{input:)[^{}]+(?=\})/g));
  return [...ids].map((id) => declared.get(id) ?? { id });
}

function declaredInputs(written: unknown): Map<string, Input> {
  const inputs = (Array.isArray(written) ? written : []).flatMap((each) => inputSchema.safeParse(each).data ?? []);
  return new Map(inputs.reverse().map((input) => [input.id, input]));
}

function serversIn(text: string, file: ConfigFile, report: (problem: Omit<Problem, 'path'>) => void): ServerConfig[] {
  const { json, error, lineOf } = parseJsonc(text);
  if (error) {
    const message = `This is not valid JSON (${error.code}), so none of its MCP servers is used.`;
    report({ line: error.line, severity: 'error', message });
  }
  let noted = 0;
  const note = (path: JSONPath, severity: Problem['severity'], message: string): void => {
    if (noted++ < MOST_PROBLEMS) report({ line: lineOf(path), severity, message });
  };

  const top = isTable(json) ? json : { json };
  const tables = Object.entries(top).flatMap(([key, table]) =>
    /^(mcp)?servers$/i.test(key) && isTable(table) ? [{ key, table }] : [],
  );
  if (tables.length === 0 && Object.keys(top).some((key) => key !== 'inputs')) {
    report({ line: 1, severity: 'error', message: 'List MCP servers by name in an object under "servers" or "mcpServers".' });
  }
  const listed = tables.flatMap(({ key, table }) => Object.entries(table).map(([name, written]) => ({ key, name, written })));
  if (listed.length > MOST_SERVERS) throw new Error(`It lists over ${MOST_SERVERS} servers.`);
  const declared = declaredInputs(top.inputs);
  return listed.flatMap(({ key, name, written }): ServerConfig[] => {
    const fields = isTable(written) ? written : {};
    if (fields.disabled === true || fields.enabled === false) return [];
    const { data: definition, error } = definitionSchema.safeParse(written);
    for (const { path, message } of error?.issues ?? []) {
      const where = path.length ? `${path.join('.')}: ` : '';
      note([key, name, ...(path as JSONPath)], 'error', `MCP server "${name}" is skipped. ${where}${message}.`);
    }
    for (const field of Object.keys(fields).filter((each) => fields[each] && !(each in definitionSchema.shape))) {
      const why = IGNORED.get(field);
      note([key, name, field], why ? 'warning' : 'info', `MCP server "${name}": "${field}" is ignored.${why ? ` ${why}` : ''}`);
    }
    if (!definition) return [];
    const source = { path: file.path, line: lineOf([key, name]) };
    return [{ name, root: file.root, source, definition, inputs: inputsOf(definition, declared) }];
  });
}

export async function readServers(
  host: Host,
  { mcpServers }: Settings,
): Promise<{ servers: ServerConfig[]; problems: Problem[] }> {
  const servers = new Map<string, ServerConfig>();
  for (const [name, definition] of Object.entries(mcpServers)) {
    servers.set(name, { name, root: host.roots[0] ?? homeOf(host), definition, inputs: inputsOf(definition) });
  }
  const problems: Problem[] = [];
  for (const file of configFiles(host)) {
    const report = (problem: Omit<Problem, 'path'>): void => void problems.push({ path: file.path, ...problem });
    try {
      // It is read before any consent, and a pipe may never end.
      if (!(await stat(file.path)).isFile()) throw new Error('It must be a file.');
      for (const server of serversIn(await readConfigFile(file.path), file, report)) {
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
