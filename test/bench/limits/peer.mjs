// An MCP server, or an ACP agent, that goes past the limit that its argument names.
import { createInterface } from 'node:readline';

const [, , fault] = process.argv;
const deep = '{"a":'.repeat(100_000) + '1' + '}'.repeat(100_000);
const tool = (name, schema = '{}') => `{"name":"${name}","inputSchema":{"type":"object","properties":{"a":${schema}}}}`;
const flood = (text) => process.stdout.write(text.repeat(100_000), () => flood(text));
process.stdout.on('error', () => process.exit());
if (fault === 'endless') flood('x');
if (fault === 'chatter') flood('x\n');

const lists = {
  'many-tools': () => Array.from({ length: 50_000 }, (_, k) => tool(`t${k}`)).join(),
  'deep-schema': () => tool('t', deep),
  'large-schema': () => tool('t', `{"description":"${'x'.repeat(5e6)}"}`),
};
const results = {
  initialize: ({ protocolVersion }) =>
    JSON.stringify({ protocolVersion, capabilities: { tools: {} }, serverInfo: { name: 'peer', version: '1' } }),
  'tools/list': () => `{"tools":[${lists[fault]?.() ?? tool('t')}]}`,
  'tools/call': () =>
    fault === 'deep-result'
      ? `{"content":[],"structuredContent":${deep}}`
      : `{"content":[{"type":"text","text":"${'x'.repeat(Number(fault))}"}]}`,
};
for await (const line of createInterface(process.stdin)) {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined || fault === 'endless' || fault === 'chatter') continue;
  console.log(`{"jsonrpc":"2.0","id":${JSON.stringify(id)},"result":${results[method]?.(params) ?? '{}'}}`);
}
process.exit();
