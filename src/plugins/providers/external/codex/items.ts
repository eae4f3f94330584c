// The items of a Codex turn that are tool calls. `codex app-server generate-ts` prints their whole types.
import type { CallResult } from '../adapter';
import { changedFile, commandDetails, patchedFile, textOf } from '../details';

interface FileChange {
  path: string;
  kind: { type: 'add' | 'delete' | 'update'; move_path?: string | null };
  /** Hunks for an update, and otherwise the file's text. */
  diff: string;
}

export type Item = { id: string; status?: string } & (
  | { type: 'userMessage'; clientId?: string | null }
  | { type: 'agentMessage'; text: string }
  | { type: 'commandExecution'; command: string; aggregatedOutput: string | null; exitCode: number | null }
  | { type: 'fileChange'; changes: FileChange[] }
  | {
      type: 'mcpToolCall';
      server: string;
      tool: string;
      arguments: unknown;
      result: { content: { type: string; text?: string }[] } | null;
      error: { message: string } | null;
    }
  | { type: 'collabAgentToolCall'; tool: string; prompt: string | null }
  | { type: 'webSearch'; query: string }
  | { type: 'imageView'; path: string }
);

/** The script in `/bin/bash -lc 'script'`. Anything less plain is left as it is, so that it is judged as it will run. */
export function scriptOf(command: string): string {
  const match = /^(?:\/usr)?\/bin\/(?:ba|z)?sh -l?c (?:'([^']*)'|"([^"\\$`]*)"|([\w./-]+))$/.exec(command);
  return match?.[1] ?? match?.[2] ?? match?.[3] ?? command;
}

export function pathsOf(changes: FileChange[]): string[] {
  return changes.flatMap(({ path, kind }) => (kind.move_path ? [path, kind.move_path] : [path]));
}

export function callOf(item: Item): { name: string; input: unknown } | undefined {
  switch (item.type) {
    case 'commandExecution':
      return { name: 'bash', input: { command: scriptOf(item.command) } };
    case 'fileChange':
      return { name: 'edit', input: { file_path: pathsOf(item.changes).join(', ') } };
    case 'mcpToolCall':
      return { name: `${item.server}.${item.tool}`, input: item.arguments };
    case 'collabAgentToolCall':
      return { name: item.tool, input: { description: item.prompt } };
    case 'webSearch':
      return { name: 'web_search', input: { pattern: item.query } };
    case 'imageView':
      return { name: 'read', input: { file_path: item.path } };
    default:
      return undefined;
  }
}

export function resultOf(item: Item): CallResult {
  const error = item.status === 'failed' || item.status === 'declined';
  switch (item.type) {
    case 'commandExecution':
      if (item.status === 'declined') return { text: 'Refused.', error };
      return { text: item.aggregatedOutput ?? '', details: commandDetails(scriptOf(item.command), item.exitCode) };
    case 'fileChange': {
      if (error) return { text: 'The change was not made.', error };
      const files = item.changes.map(({ path, kind, diff }) => {
        if (kind.type === 'update') return patchedFile(kind.move_path ?? path, diff);
        return kind.type === 'add' ? changedFile(path, '', diff) : changedFile(path, diff, '');
      });
      return { text: 'Done.', details: { kind: 'diff', files } };
    }
    case 'mcpToolCall':
      return { text: item.error?.message ?? textOf(item.result?.content), error };
    default:
      return { text: error ? 'Failed.' : 'Done.', error };
  }
}
