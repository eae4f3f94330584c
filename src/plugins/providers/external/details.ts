// A backend's commands and edits, as the chat and the parent's record show Shoal's own.
import type { Details } from '../../../protocol/events';
import { clip } from '../../../protocol/text';
import { diffLines, unifiedHunks } from '../../../system/changes/diff';
import type { ShownChange } from '../../../system/changes/record';

const MOST_PATCH_CHARS = 4000;

export function commandDetails(command: string, exitCode: unknown): Details {
  return { kind: 'command', command, exitCode: Number.isInteger(exitCode) ? (exitCode as number) : null, scope: 'external' };
}

/** From hunks without file headers. */
export function patchedFile(path: string, patch: string): ShownChange {
  const count = (sign: RegExp): number => patch.match(sign)?.length ?? 0;
  return { path, added: count(/^\+/gm), removed: count(/^-/gm), patch: clip(patch, MOST_PATCH_CHARS) };
}

export function changedFile(path: string, before: string, after: string): ShownChange {
  return patchedFile(path, [...unifiedHunks(before, diffLines(before, after))].join(''));
}

/** The text of content blocks, as MCP and the model APIs shape them. */
export function textOf(content: string | { type: string; text?: string }[] | null | undefined): string {
  return typeof content === 'string' ? content : (content ?? []).map(({ type, text }) => text ?? `[${type}]`).join('\n');
}
