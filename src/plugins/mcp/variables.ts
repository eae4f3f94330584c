import { stat } from 'node:fs/promises';
import { basename, resolve, sep } from 'node:path';
import { parseEnv } from 'node:util';
import type { Host } from '../../core/host';
import { configText, MOST_CONFIG_BYTES, readConfigFile } from '../../system/files/jsonc';
import { type Definition, type Input, inputSecret, type ServerConfig } from '../../system/mcp/config';
import { homeOf } from '../../system/policy/paths';
import { findSystemProgram, runProgram } from '../../system/processes';

async function inputValue(host: Host, server: ServerConfig, input: Input): Promise<string> {
  const variable = `SHOAL_MCP_SECRET_${input.id.toUpperCase().replace(/\W/g, '_')}`;
  const value = (await host.secret(inputSecret(server, input))) ?? host.env[variable] ?? input.default;
  if (value === undefined) throw new Error(`It needs the input "${input.id}". Run "Shoal: Set MCP Input", or set ${variable}.`);
  return value;
}

/** Reading a pipe waits for its writer, such as a password manager. Only another process can be stopped in that wait. */
async function readEnvFile(host: Host, path: string, signal: AbortSignal): Promise<string> {
  const head = (await stat(path)).isFIFO() && (await findSystemProgram('head', host));
  if (!head) return readConfigFile(path);
  const { code, output, errors } = await runProgram(head, ['-c', String(MOST_CONFIG_BYTES + 1), path], { env: {}, signal });
  if (code !== 0) throw new Error(signal.aborted ? `Nothing was written to the pipe ${path}.` : errors.trim());
  return configText(Buffer.from(output), path);
}

/** The definition with its variables filled in and its `envFile` read. Throws, with what to do, when a value is missing. */
export async function resolveDefinition(host: Host, server: ServerConfig, signal: AbortSignal): Promise<Definition> {
  const { root, definition } = server;
  const values = new Map([
    ['workspaceFolder', root],
    ['workspaceRoot', root],
    ['workspaceFolderBasename', basename(root)],
    ['userHome', homeOf(host)],
    ['pathSeparator', sep],
    ['/', sep],
    ...host.roots.map((each) => [`workspaceFolder:${basename(each)}`, each] as const),
  ]);
  for (const input of server.inputs) values.set(`input:${input.id}`, await inputValue(host, server, input));

  const valueOf = (whole: string, inner: string): string => {
    const [, isEditors, name, fallback] = /^(env:)?(\w+)(?::-(.*))?$/s.exec(inner) ?? [];
    // VS Code makes an unset variable empty, and Claude Code refuses it.
    const value = values.get(inner) ?? (name && (host.env[name] || (fallback ?? host.env[name] ?? (isEditors && ''))));
    if (value === undefined)
      throw new Error(name ? `It needs the environment variable ${name}.` : `Shoal does not know the variable ${whole}.`);
    return value;
  };
  const fill = (_key: string, value: unknown): unknown =>
    typeof value === 'string' ? value.replace(/\$\{([^{}]+)\}/g, valueOf) : value;
  const filled = JSON.parse(JSON.stringify(definition), fill) as Definition;
  const fromFile = filled.envFile
    ? (parseEnv(await readEnvFile(host, resolve(root, filled.envFile), signal)) as Record<string, string>)
    : {};
  return { ...filled, cwd: resolve(root, filled.cwd ?? '.'), env: { ...fromFile, ...filled.env } };
}
