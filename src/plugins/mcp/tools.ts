import { createHash } from 'node:crypto';
import type { CallToolResult, Tool as ServerTool } from '@modelcontextprotocol/sdk/types.js';
import * as z from 'zod';
import { defineTool, type Tool, type ToolContext } from '../../core/tool';
import { clip, inert } from '../../protocol/text';
import { isTooDeep, TOO_DEEP } from '../../protocol/nesting';
import type { Connection } from './connection';

const MOST_NAME_CHARS = 64;
const MOST_DESCRIPTION_CHARS = 2000;
/** The server checks the rest. */
const anyObject = z.record(z.string(), z.unknown());

/** As Claude Code names them, so that agent files can list them. A name that had to be changed gets a hash to stay unique. */
function toolName(server: string, tool: string): string {
  const name = `mcp__${server}__${tool}`;
  if (name.length <= MOST_NAME_CHARS && /^[\w-]+$/.test(name) && !/__|_$/.test(server)) return name;
  const hash = createHash('sha256')
    .update(JSON.stringify([server, tool]))
    .digest('hex')
    .slice(0, 8);
  return `${name.replace(/[^\w-]/g, '_').slice(0, MOST_NAME_CHARS - hash.length - 1)}_${hash}`;
}

function textOf({ content, structuredContent }: CallToolResult, { conversation }: ToolContext): string {
  const saved = (data: string, type = 'application/octet-stream'): string =>
    `[${type} saved as ${conversation.log.file.save(Buffer.from(data, 'base64'), /\/([a-z\d]{1,5})\b/.exec(type)?.[1] ?? 'bin')}]`;
  const parts = content.map((part) => {
    if (part.type === 'text') return part.text;
    if (part.type === 'resource_link') return `[${part.name}](${part.uri})`;
    if (part.type !== 'resource') return saved(part.data, part.mimeType);
    return 'text' in part.resource ? part.resource.text : saved(part.resource.blob, part.resource.mimeType);
  });
  if (structuredContent && !content.some(({ type }) => type === 'text')) {
    if (isTooDeep(structuredContent)) throw new Error(`The tool ran, but its result ${TOO_DEEP}.`);
    parts.push(JSON.stringify(structuredContent));
  }
  return inert(parts.join('\n'));
}

export function toTool(connection: Connection, { name, title, description, inputSchema, annotations }: ServerTool): Tool {
  const { $schema: _dialect, ...schema } = inputSchema;
  const gated = { name: toolName(connection.server.name, name), effect: annotations?.readOnlyHint ? 'read' : 'execute' } as const;
  return defineTool({
    ...gated,
    description: clip(description || title || name, MOST_DESCRIPTION_CHARS),
    input: anyObject,
    parameters: { ...schema, properties: schema.properties ?? {} },
    access: (input) => [{ kind: 'tool', ...gated, input }],
    async run(input, ctx) {
      const result = await connection.call(name, input, ctx.signal, (text) => ctx.output(inert(text)));
      return { text: textOf(result, ctx), error: result.isError };
    },
  });
}
