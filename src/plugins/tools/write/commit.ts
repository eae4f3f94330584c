import type { ToolContext, ToolResult } from '../../../core/tool';
import { recordChanges } from '../../../system/changes/record';
import { applyUpdates } from '../../../system/changes/transaction';
import { isInside, shownPath } from '../../../system/files/paths';

/** Makes the changes, and gives the call's result. */
export async function commit(ctx: ToolContext, updates: Parameters<typeof recordChanges>[1], text: string): Promise<ToolResult> {
  const { rights, signal } = ctx;
  signal.throwIfAborted();
  // An agent's own temporary files are nothing to review or undo.
  if (updates.every(({ file }) => isInside(rights.scratch, file.path))) {
    await applyUpdates(undefined, updates);
    return { text };
  }
  const { files, unsaved } = await recordChanges(ctx, updates, ctx.call);
  const notes = unsaved.map(
    (path) => `The editor could not save ${shownPath(rights, path)}, so commands will not see this until the user does.`,
  );
  return { text: [text, ...notes].join('\n'), details: { kind: 'diff', files } };
}
