// The limits of docs/limits.md. Unlike other areas, this one fails when a cap is missed, so it goes by CPU time.
import { appendFileSync, readdirSync } from 'node:fs';
import type { RequestListener } from 'node:http';
import { join, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { useServer } from '../shell/support';
import { call, fail, raw, type Reply } from '../support/model';
import { type Input, runCapped } from './limits/run';
import { report } from './report';

const MOST_CPU_MS = 8000;
const MOST_PEAK_MB = 600;
const MB = 2 ** 20;

const x = (size: number) => Buffer.alloc(size, 'x');
const times = (count: number, line: (k: number) => string) => Array.from({ length: count }, (_, k) => line(k)).join('');
const many = (count: number, path: (k: number) => string, text = '') =>
  Object.fromEntries(Array.from({ length: count }, (_, k) => [path(k), text]));
const nested = (depth: number) => '['.repeat(depth) + ']'.repeat(depth);
const does = (...replies: Reply[]): Input => ({ replies });
const delegate = (more = {}) => call('subagent', { description: 'd', prompt: '[[c]]', run_in_background: false, ...more });
const role = (header: string, body = 'Body'): Input => ({ files: { '.claude/agents/a.md': `---\n${header}\n---\n${body}` } });
const toml = (text: string): Input => ({ files: { '.codex/agents/a.toml': text } });
const mcpFile = (text: string): Input => ({ files: { '.mcp.json': text } });
const script = (script: string) => does(call('workflow', { script, meta: { name: 'w' } }));
const DEEP = 'let deep = []; for (let k = 0; k < 1500; k++) deep = [deep];';
const peer = (fault: string | number) => ({
  command: process.execPath,
  args: [resolve('test/bench/limits/peer.mjs'), `${fault}`],
});
const mcp = (server: object): Input => ({ settings: { mcpServers: { s: server } }, replies: [call('mcp__s__t')] });
const backend = (fault: string): Input => ({
  settings: { acpAgents: { peer: peer(fault) } },
  replies: [delegate({ agent: 'peer' })],
});
/** The gate parses a command that may discard the work of another agent. */
const gated = (command: string): Input => ({
  replies: [delegate(), call('bash', { command })],
  child: [call('write', { file_path: 'a', content: 'a' }), 'Done.'],
});
const html = (page: string): Input => ({ web: (_, response) => response.setHeader('content-type', 'text/html').end(page) });
const endless =
  (type: string): RequestListener =>
  (_, response) => {
    const more = () => void response.write(x(MB), (error) => error ?? more());
    response.setHeader('content-type', type);
    more();
  };
const logIn = (folder: string) =>
  join(
    folder,
    readdirSync(folder, { recursive: true })
      .map(String)
      .find((path) => path.endsWith('log.jsonl'))!,
  );
const delta = (delta: object) => Buffer.from(`data: ${JSON.stringify({ choices: [{ delta }] })}\n\n`);

// prettier-ignore
const PAST: [name: string, input: () => Input | Promise<Input>, cause: RegExp][] = [
  ['a message of 100 MB', () => ({ message: `'x'.repeat(1e8)` }), /over 20 million characters/],
  ['an image of 100 MB', () => ({ message: `{ text: 'x', images: [{ mime: 'image/png', data: new Uint8Array(1e8) }] }` }), /at most 20 MB/],
  ['instructions of 100 MB', () => ({ files: { 'AGENTS.md': x(100 * MB) } }), /over 1 MB/],
  ['instructions of 1 MB', () => ({ files: { 'AGENTS.md': x(MB) } }), /only the first 40000/],
  ['50,000 imports', () => ({ files: { 'AGENTS.md': times(50_000, (k) => `@${k}/../a.md `), 'a.md': x(MB) } }), /only the first 40000/],
  ['a skill of 100 MB', () => ({ files: { '.claude/skills/a/SKILL.md': x(100 * MB) } }), /over 1 MB/],
  ['6,000 skill folders', () => ({ files: many(6000, (k) => `.claude/skills/${k}/SKILL.md`, 'Body') }), /over 2000 folders[^]*- 1000: Body/],
  ['10,000 roles', () => ({ files: many(10_000, (k) => `.claude/agents/${k}.md`, '---\ndescription: D\n---\nBody') }), /over 2000 files/],
  ['a header of 100,000 fields', () => role(times(100_000, (k) => `k${k}: 1\n`)), /header is over 50000/],
  ['a header 9,000 deep', () => role(`permission: ${'{a: '.repeat(9000)}${'}'.repeat(9000)}`), /over 64 levels/],
  ['a tool name of 45 KB', () => role(`tools: ${'read/'.repeat(9000)}`), /over 1000 characters/],
  ['a TOML role of 100,000 fields', () => toml(`developer_instructions = "B"\n${times(100_000, (k) => `k${k}=1\n`)}`), /over 50000/],
  ['a TOML role 20,000 deep', () => toml(`developer_instructions = "B"\n${'a.'.repeat(20_000)}a = 1`), /over 64 levels/],
  ['an MCP file of 100 MB', () => ({ files: { '.mcp.json': x(100 * MB) } }), /at most 1 MB/],
  ['an MCP file 400,000 deep', () => mcpFile(nested(400_000)), /over 64 levels/],
  ['20,000 MCP servers', () => mcpFile(`{"servers":{${times(20_000, (k) => `"s${k}":{"command":"true"},\n`)}}}`), /over 200 servers/],
  ['50,000 MCP tools', () => mcp(peer('many-tools')), /Only 100 MCP tools/],
  ['an MCP schema 100,000 deep', () => mcp(peer('deep-schema')), /over 64 levels/],
  ['an MCP schema of 5 MB', () => mcp(peer('large-schema')), /over 200000 characters/],
  ['an MCP result of 9 MB', () => mcp(peer(9e6)), /cut; all 9000000 characters/],
  ['an MCP result of 100 MB', () => mcp(peer(1e8)), /over 10 MB/],
  ['an MCP result 100,000 deep', () => mcp(peer('deep-result')), /over 64 levels/],
  ['endless text from an MCP server', () => mcp(peer('chatter')), /not part of its protocol/],
  ['an endless MCP reply over HTTP', async () => mcp({ url: await useServer(endless('application/json')) }), /over 10 MB/],
  ['an endless MCP event', async () => mcp({ url: await useServer(endless('text/event-stream')) }), /over 10 MB/],
  ['an endless line from a backend', () => backend('endless'), /over 64 MB/],
  ['endless text from a backend', () => backend('chatter'), /not part of its protocol/],
  ['a command of 2 MB', () => gated(`git stash ${'$('.repeat(MB)}`), /over 128 KB/],
  ['a command 20,000 deep', () => gated(`${'$(x '.repeat(20_000)}git stash${')'.repeat(20_000)}`), /may discard/],
  ['1 GB of output', () => does(call('bash', { command: 'yes | head -c 1000000000' })), /the first 512 MB/],
  ['a line of 200 MB to read', () => ({ files: { a: x(200 * MB) }, ...does(call('read', { file_path: 'a' })) }), /This line goes on/],
  ['a file of 200 MB to edit', () => ({ files: { a: x(200 * MB) }, ...does(call('read', { file_path: 'a' }), call('edit', { file_path: 'a', old_string: 'x', new_string: 'y' })) }), /over 64 MB/],
  ['10 million replacements', () => ({ files: { a: x(1e7) }, ...does(call('read', { file_path: 'a' }), call('edit', { file_path: 'a', old_string: 'x', new_string: 'y', replace_all: true })) }), /over a million times/],
  ['a million matches', () => ({ files: { a: 'x\n'.repeat(1e6) }, ...does(call('grep', { pattern: 'x' })) }), /Stopped at 250 matches/],
  ['6,000 files to delete', () => ({ files: many(6000, (k) => `a/${k}`), ...does(call('delete', { file_path: 'a' })) }), /over 2000 files/],
  ['a path 100,000 deep', () => does(call('read', { file_path: 'a/'.repeat(100_000) })), /path is over 4096/],
  ['an endless page', () => ({ web: endless('text/plain') }), /first 5 MB/],
  ['endless redirects', () => ({ web: (_, response) => response.writeHead(302, { location: '/' }).end() }), /more than 10 times/],
  ['a page 500,000 deep', () => html(`${'<div>'.repeat(500_000)}Hello`), /too intricate[^]*Hello/],
  ['a page of 500,000 elements', () => html('<p>Hi</p>'.repeat(500_000)), /too intricate[^]*Hi/],
  ['a script of 2 MB', () => script(' '.repeat(2 * MB)), /200000 characters/],
  ['a script 90,000 deep', () => script(`return ${nested(90_000)}`), /stack overflow/],
  ['an endless script', () => script('for (;;);'), /ran for 5 s/],
  ['a script that fills memory', () => script(`for (const all = []; ; ) all.push('x'.repeat(1e6) + all.length)`), /more than 128 MB/],
  ['endless agents in a script', () => script(`for (;;) agent('[[c]]')`), /more than 1000 agents/],
  ['a prompt of 20 MB in a script', () => script(`await agent('x'.repeat(2e7))`), /over 1000000 characters/],
  ['a result 1,500 deep', () => script(`${DEEP} return deep`), /over 64 levels/],
  ['a schema 1,500 deep', () => script(`${DEEP} await agent('[[c]]', { schema: { const: deep } })`), /over 64 levels/],
  ['a schema of 20 MB', () => script(`await agent('[[c]]', { schema: { title: 'x'.repeat(2e7) } })`), /over 200000 characters/],
  ['a pattern that never ends', () => ({ ...script(`return agent('[[c]]', { schema: { pattern: '^(x+)+$' } })`), child: [call('structured_output', { value: `${x(99)}!` })] }), /takes too long/],
  ['endless delegation', () => ({ replies: [delegate()], child: [delegate()] }), /deeper than maxDepth/],
  ['500 subagents', () => does(Array.from({ length: 500 }, () => delegate())), /limits\.agents/],
  ['a Retry-After of a day', () => does(fail(429, 'Slow down', { headers: { 'retry-after': '86400' } })), /asks for a wait of 24 h/],
  ['arguments 1,000,000 deep', () => does(call('workflow', `{"script":"return 1","meta":{"name":"w"},"args":${nested(1e6)}}`)), /over 64 levels/],
  ['an endless stream line', () => does(raw('data: ', ...Array(200).fill(x(MB)))), /more than 16 MB/],
  ['an endless reply', () => does(raw(...Array(200).fill(delta({ content: `${x(MB)}` })))), /more than 16 MB/],
  ['an endless error', async () => ({ settings: { model: 'm', models: { m: { model: 'm', baseUrl: await useServer((request, response) => endless('text/plain')(request, Object.assign(response, { statusCode: 400 }))) } } } }), /answered with an error/],
  ['a damaged log line of 50 MB', () => ({ damage: (folder) => appendFileSync(logIn(folder), Buffer.concat([x(50 * MB), Buffer.from('\n')])) }), /damaged at line/],
  ['a schema that refers to itself', () => script(`await agent('[[c]]', { schema: { $ref: '#' } })`), /schema is not usable/],
  ['an ACP message of 200 MB', () => ({ acp: x(200 * MB) }), /33554432 byte limit/],
  ['settings of 100 MB', () => ({ data: { 'settings.json': x(100 * MB) } }), /at most 1 MB/],
  ['settings 400,000 deep', () => ({ data: { 'settings.json': nested(400_000) } }), /over 64 levels/],
  ['a value 100,000 deep', () => ({ ...script(`return agent('[[c]]', { schema: {} })`), child: [call('structured_output', `{"value":${nested(1e5)}}`)] }), /over 64 levels/],
];

/** The worst shapes that stay within a limit, at a share of it. */
// prettier-ignore
const WITHIN: [name: string, input: (share: number) => Input, sign: RegExp][] = [
  ['fields of a header', (share) => role(`description: Marker\n${times(5000 * share, (k) => `k${k}: 1\n`)}`), /Marker/],
  ['escapes in a role', (share) => role('description: Marker', `\x1b${';#'.repeat(5e5 * share)}`), /Marker/],
  ['lines of a TOML role', (share) => toml(`description = "Marker"\ndeveloper_instructions = """${'x\n'.repeat(4e5 * share)}"""\n${times(4000 * share, (k) => `k${k}=1\n`)}`), /Marker/],
  ['backticks in instructions', (share) => ({ files: { 'AGENTS.md': '`` @'.repeat(2.5e5 * share) } }), /only the first/],
  ['mistakes in an MCP file', (share) => mcpFile(`{"servers":{"s":{${times(70_000 * share, (k) => `"k${k}":1,\n`)}}}}`), /is skipped/],
  ['an MCP result', (share) => mcp(peer(1e7 * share)), /cut; all/],
  ['words of a command', (share) => gated(`git stash ${'a"b" '.repeat(20_000 * share)}`), /may discard/],
  ['shells in a command', (share) => gated(`sh ${'"git stash" '.repeat(8000 * share)}`), /may discard/],
  ['dots in a path', (share) => does(...Array(4).fill(call('write', { file_path: `${'.'.repeat(4000 * share)}x`, content: '' }))), /ENAMETOOLONG|too long/],
  ['escapes in output', (share) => does(call('bash', { command: `yes $'\\e];' | tr -d '\\n' | head -c ${1e8 * share}` })), /cut; all/],
  ['rows of a page', (share) => html(`<table>${'<tr><td>a<td>b'.repeat(16_000 * share)}`), /\| a \| b \|/],
  ['spaces in a page', (share) => html(`<pre>a${' '.repeat(4e6 * share)}b</pre><b>a${'\u00a0'.repeat(4e5 * share)}b</b>`), /too intricate/],
  ['a reply', (share) => does('x'.repeat(4e6 * share)), /xxx/],
  ['arguments', (share) => does(call('write', { file_path: 'a', content: 'x\n'.repeat(1e6 * share) })), /Created|Wrote/],
];

async function run(input: Input, sign: RegExp) {
  const { said, cpuMs, peakMb } = await runCapped(input);
  expect(sign.test(said), `${sign} is not in: ${said.slice(0, 600)} … ${said.slice(-600)}`).toBe(true);
  expect(cpuMs).toBeLessThan(MOST_CPU_MS);
  expect(peakMb).toBeLessThan(MOST_PEAK_MB);
  return { cpuMs, peakMb };
}

test.each(PAST)('past a limit: %s', async (name, input, cause) => {
  const { cpuMs, peakMb } = await run(await input(), cause);
  report(`${name}: CPU time`, cpuMs, 'ms', { atMost: MOST_CPU_MS });
  report(`${name}: peak memory`, peakMb, 'MB', { atMost: MOST_PEAK_MB });
});

// Linear work gives at most 4, and quadratic work up to 16.
test.each(WITHIN)('up to a limit: %s', async (name, input, sign) => {
  const quarter = await run(input(1 / 4), sign);
  const growth = (await run(input(1), sign)).cpuMs / quarter.cpuMs;
  report(`${name}: CPU time at four times the size`, growth, '×', { atMost: 5 });
  expect(growth).toBeLessThan(5);
});
