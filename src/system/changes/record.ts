import type { AgentContext } from '../../core/tool';
import type { Details, Draft } from '../../protocol/events';
import { clip } from '../../protocol/text';
import { lineage } from '../../protocol/tree';
import { missingFolder } from '../files/content';
import { isInside } from '../files/paths';
import { describeChange } from './describe';
import { applyUpdates, type Update } from './transaction';

export type ShownChange = Extract<Details, { kind: 'diff' }>['files'][number];

const PREVIEW_LINES = 60;
const PREVIEW_COLUMNS = 300;
const PREVIEWED_FILES = 5;

function preview(hunks: Iterable<string>): string {
  const lines: string[] = [];
  for (const hunk of hunks) {
    lines.push(...hunk.split(/\r?\n/, PREVIEW_LINES - lines.length + 1).slice(0, -1));
    if (lines.length >= PREVIEW_LINES) break;
  }
  return lines.map((line) => clip(line, PREVIEW_COLUMNS)).join('\n');
}

/**
 * Snapshots the files, logs their changes as this agent's, and then makes them. Call it within `withFiles`.
 * Returns the changes for the UI, and the paths that the editor could not save.
 */
export async function recordChanges(
  { conversation, agent, host }: AgentContext,
  updates: (Update & { from?: string; folder?: string })[],
  call?: number,
): Promise<{ files: ShownChange[]; unsaved: string[] }> {
  const { log, state } = conversation;
  const drafts: Draft<'change'>[] = [];
  const previews: string[] = [];
  for (const { file, next, from, folder: made } of updates) {
    const { change, hunks } = await describeChange(conversation, file.path, file.content, next);
    const owner = lineage(state, agent).find(({ worktree }) => worktree && isInside(worktree.cwd, file.path));
    const folder = file.stats ? undefined : (made ?? (await missingFolder(file.path)));
    drafts.push({ type: 'change', agent: agent.id, call, ...change, from, folder, worktree: owner?.id });
    if (previews.length < PREVIEWED_FILES) previews.push(preview(hunks));
  }
  if (drafts.length === 0) return { files: [], unsaved: [] };
  const first = log.append(...drafts);
  const files = drafts.map(({ path, added, removed }, k) => ({
    path,
    added,
    removed,
    patch: previews[k] ?? '',
    change: first + k,
  }));
  try {
    return { files, unsaved: await applyUpdates(host.editor, updates) };
  } catch (error) {
    log.append({ type: 'undo', agent: agent.id, changes: files.map(({ change }) => change), undone: true, failed: true });
    throw error;
  }
}
