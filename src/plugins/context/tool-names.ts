// Other products' names for tools, in lower case and without separators.
import { plainKey } from './header';

const SHELL = ['bash', 'job_*'];
const SEARCH = ['glob', 'grep'];
export const WRITING = ['edit', 'write', 'move', 'delete'];
export const DELEGATING = ['subagent', 'subagent_fork', 'ralph', 'workflow', 'send_message', 'interrupt_agent', 'list_agents'];

const OURS: [names: string, tools: string[]][] = [
  ['read readfile view notebookread', ['read']],
  ['glob ls list listdirectory filesearch', ['glob']],
  ['grep textsearch', ['grep']],
  ['search codebase usages', SEARCH],
  ['edit multiedit notebookedit', ['edit']],
  ['write createfile', ['write']],
  ['editfiles patch applypatch', WRITING],
  ['bash shell powershell execute runcommands runinterminal terminal', SHELL],
  ['bashoutput taskoutput getterminaloutput', ['job_output']],
  ['killshell killbash taskstop', ['job_kill']],
  ['webfetch web fetch', ['web_fetch']],
  ['askuserquestion askquestions question', ['ask_user']],
  ['task agent customagent runsubagent', [...DELEGATING, 'job_*']],
  ['skill', ['skill']],
  // Shoal has nothing like these, and nothing is lost by saying so quietly.
  ['todo todos todowrite todoread websearch exitplanmode enterplanmode think lsp doomloop codesearch', []],
];

const BY_NAME = new Map(OURS.flatMap(([names, tools]) => names.split(' ').map((name) => [name, tools] as const)));
const COPILOT_GROUPS = /^(read|edit|search|execute|web|agent|vscode|runCommands)\/(.+)$/;

/** An MCP tool whose name a model would not take is offered under the start of that name, and a hash. */
function mcpTool(name: string): string {
  if (/^[\w-]{1,64}$/.test(name)) return name;
  return `${name
    .replace(/\*$/, '')
    .replace(/[^\w-]/g, '_')
    .slice(0, 55)}*`;
}

/** opencode names an MCP tool `server_tool`, where the server's name may have underscores too. */
export function opencodeTools(name: string): string[] | undefined {
  const splits = [...name.matchAll(/_/g)].map(({ index }) => `${name.slice(0, index)}_${name.slice(index)}`);
  const names = name.includes('*') ? [name, ...splits] : splits;
  return names.length ? [name, ...names.map((each) => mcpTool(`mcp__${each.replace(/\*.*/s, '*')}`))] : undefined;
}

/** Shoal's tools for a name, or undefined for a name that only a plugin could give meaning to. */
export function toolsFor(name: string): string[] | undefined {
  if (name === '*' || name.toLowerCase() === 'all') return ['*'];
  const [, group = '', member] = COPILOT_GROUPS.exec(name) ?? [];
  if (member) return toolsFor(member === '*' ? group : member);
  // Claude Code names a whole server as mcp__server, and Copilot writes server/tool.
  if (name.startsWith('mcp__')) return [mcpTool(name.split('__').length === 2 && !name.endsWith('*') ? `${name}__*` : name)];
  if (/^[\w.-]+\/[\w.*-]+$/.test(name)) return [mcpTool(`mcp__${name.replace('/', '__')}`)];
  return BY_NAME.get(plainKey(name));
}
