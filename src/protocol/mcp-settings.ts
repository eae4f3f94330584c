import * as z from 'zod';

const strings = z.record(z.string(), z.string());

const server = z
  .strictObject({
    type: z.enum(['stdio', 'http', 'sse']).optional().describe('Its transport, which usually follows from command or url.'),
    command: z.string().min(1).optional().describe('The program of a local server.'),
    args: z.array(z.string()).default([]),
    env: strings.default({}).describe('Variables to add to its environment.'),
    url: z.string().min(1).optional().describe('The address of a remote server.'),
    headers: strings.default({}).describe('Headers to send with each request.'),
  })
  .refine(({ command, url }) => !command !== !url, 'Give it either a command or a url');

export const mcpSettings = {
  mcpServers: z.record(z.string().min(1), server).default({}).describe('Your own MCP servers, for every trusted workspace.'),
};
