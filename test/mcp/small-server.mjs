// An MCP server that notes each start in the file "starts", and misbehaves on request.
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { appendFileSync } from 'node:fs';

appendFileSync('starts', `${process.pid}\n`);
console.log('A banner, which is not JSON');
const reply = (text) => ({ content: [{ type: 'text', text }] });
const server = new McpServer({ name: 'small', version: '1' });
server.registerTool('pid', { annotations: { readOnlyHint: true } }, () => reply(String(process.pid)));
server.registerTool('hang', {}, () => new Promise(() => {}));
server.registerTool('die', {}, () => process.stderr.write('Out of luck', () => process.exit(7)) && new Promise(() => {}));
server.registerTool('grow', {}, () => server.registerTool('new.tool', {}, () => reply('grown')) && reply('ok'));
for (let k = 0; k < Number(process.env.MORE_TOOLS ?? 0); k++) server.registerTool(`more${k}`, {}, () => reply('more'));
await server.connect(new StdioServerTransport());
// Like many servers, it does not exit when its input closes.
setInterval(() => {}, 1000);
