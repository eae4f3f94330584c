// Claude Code's tools in Shoal's terms: what they are called, what they need from the gate, and what they did.
import { stat } from 'node:fs/promises';
import { relative, sep } from 'node:path';
import type { Access } from '../../../../core/policy';
import type { AgentContext } from '../../../../core/tool';
import type { Details } from '../../../../protocol/events';
import { globRoot } from '../../../../system/files/glob-root';
import { resolvePath } from '../../../../system/files/paths';
import { isHarmless } from '../../../../system/policy/harmless';
import { literalWords } from '../../../../system/policy/parse';
import { realLocation, secretPathsIn } from '../../../../system/policy/paths';
import { changedFile, commandDetails, patchedFile } from '../details';
import type { ToolInput } from './sdk';

const NAMES: Record<string, string> = {
  Bash: 'bash',
  Read: 'read',
  Glob: 'glob',
  Grep: 'grep',
  Write: 'write',
  Edit: 'edit',
  WebFetch: 'web_fetch',
};

const FILE_TOOLS = new Map<string, { kind: 'read' | 'write'; field: string }>([
  ['Read', { kind: 'read', field: 'file_path' }],
  ['Glob', { kind: 'read', field: 'path' }],
  ['Grep', { kind: 'read', field: 'path' }],
  ['Write', { kind: 'write', field: 'file_path' }],
  ['Edit', { kind: 'write', field: 'file_path' }],
  ['NotebookEdit', { kind: 'write', field: 'notebook_path' }],
]);

/** They touch nothing outside the session. What its subagents do is gated call by call. */
const HARMLESS = /^(Task(Create|Get|List|Update|Output|Stop)?|TodoWrite|ToolSearch|AskUserQuestion)$/;

/** Those that it keeps in its bare mode, and those that touch files. */
export const BASIC_TOOLS = ['Bash', 'PowerShell', 'WebFetch', ...FILE_TOOLS.keys()];
export const READ_ONLY_TOOLS = ['Read', 'Glob', 'Grep', 'Bash', 'WebFetch', 'AskUserQuestion'];
/** These would change its mode or folder, or leave work for after its turn. */
export const UNFIT_TOOLS = [
  'EnterPlanMode',
  'ExitPlanMode',
  'EnterWorktree',
  'ExitWorktree',
  'CronCreate',
  'ScheduleWakeup',
  'Monitor',
  'Workflow',
];

const ENV_FILES = ['.[eE][nN][vV]', '.[eE][nN][vV].*'];
/** Claude Code splits its globs at spaces and commas. */
const GLOB_SYNTAX = /[\s,*?[\]{}\\]+/g;

type Hunk = Record<'oldStart' | 'oldLines' | 'newStart' | 'newLines', number> & { lines: string[] };

const hunkText = ({ oldStart, oldLines, newStart, newLines, lines }: Hunk): string =>
  `@@ -${oldStart},${oldLines} +${newStart},${newLines} @@\n${lines.join('\n')}`;

const text = (value: unknown): string => (typeof value === 'string' ? value : '');

export function shownName(name: string): string {
  return Object.hasOwn(NAMES, name) ? (NAMES[name] ?? name) : name;
}

/** The input with its path made absolute, so that Claude Code cannot read it in another way than the gate does. */
export function settled({ rights }: AgentContext, name: string, input: ToolInput): ToolInput {
  const field = FILE_TOOLS.get(name)?.field;
  return field ? { ...input, [field]: resolvePath(rights, text(input[field]) || '.') } : input;
}

/** A search of a folder is judged by the folder alone, so it must leave out what a read would ask about. */
export async function withoutSecrets({ host }: AgentContext, name: string, input: ToolInput): Promise<ToolInput> {
  if (name !== 'Grep') return input;
  const folder = await realLocation(text(input.path));
  if ((await stat(folder).catch(() => undefined))?.isFile()) return input;
  const below = await secretPathsIn(folder, host);
  const names = below.map((secret) => relative(folder, secret).replaceAll(sep, '/').replace(GLOB_SYNTAX, '*'));
  // Of ripgrep's globs the last that matches wins.
  const globs = [...ENV_FILES, ...names].map((glob) => `!**/${glob}`);
  return { ...input, glob: [text(input.glob), ...globs].join(' ').trim() };
}

const otherTool = (name: string, input: ToolInput): Access => ({
  kind: 'tool',
  name: `Claude Code's ${name}`,
  effect: 'execute',
  input,
});

export async function accessesOf(ctx: AgentContext, name: string, input: ToolInput): Promise<Access[]> {
  const file = FILE_TOOLS.get(name);
  const path = text(file && input[file.field]);
  // An absolute pattern outranks the path.
  if (name === 'Glob') {
    const { root } = globRoot(ctx.rights, { pattern: text(input.pattern), path });
    return [...new Set([path, root])].map((each) => ({ kind: 'read', path: each }));
  }
  if (file) return [{ kind: file.kind, path }];
  switch (name) {
    case 'Bash': {
      // It runs outside Shoal's sandbox.
      const words = await literalWords(text(input.command));
      if (words && (await isHarmless(ctx, words))) return [];
      return [{ kind: 'command', command: text(input.command), escalate: 'full', reason: text(input.description) || undefined }];
    }
    case 'Agent':
      // With `isolation`, it runs git, or moves the work to another machine.
      return input.isolation ? [otherTool(name, input)] : [];
    case 'WebFetch':
      return [{ kind: 'fetch', url: text(input.url) }];
    default:
      return HARMLESS.test(name) ? [] : [otherTool(name, input)];
  }
}

export function detailsOf(
  name: string,
  input: ToolInput,
  result: { text: string; error?: boolean; data: unknown },
): Details | undefined {
  if (name === 'Bash')
    return commandDetails(text(input.command), result.error ? Number(/^Exit code (\d+)/.exec(result.text)?.[1]) : 0);
  if (result.error || (name !== 'Write' && name !== 'Edit')) return undefined;
  const path = text(input.file_path);
  const hunks = (result.data as { structuredPatch?: Hunk[] } | undefined)?.structuredPatch;
  const file = hunks?.length
    ? patchedFile(path, hunks.map(hunkText).join('\n'))
    : changedFile(path, text(input.old_string), text(input.new_string ?? input.content));
  return { kind: 'diff', files: [file] };
}
