import type { AgentContext } from '../../../core/tool';
import type { Current } from '../../../system/changes/transaction';
import { lastSeen, stampOf, versionOf } from '../../../system/files/seen';

/** What an agent knows of a file. */
export type Knowledge = { kind: 'current' } | { kind: 'unread' | 'stale'; by: string | undefined };

const NAMED = 3;

function authors({ conversation, agent }: AgentContext, path: string, after: number): string | undefined {
  const changes = [...conversation.state.changes.values()].filter(
    (change) => change.path === path && change.seq > after && !change.undone,
  );
  const others = [...new Set(changes.reverse().map((change) => conversation.agent(change.agent)))].filter(
    (each) => each !== agent,
  );
  const names = others.slice(0, NAMED).map(({ id, label, parent }) => (parent ? `${id} (${label})` : 'the lead'));
  return names.join(' and ') || undefined;
}

/** `path` is the agent's name for the file, which may be a symlink to it. */
export function knowledgeOf(ctx: AgentContext, path: string, file: Current, text: string | undefined): Knowledge {
  const seen = [lastSeen(ctx, path), lastSeen(ctx, file.path)].flatMap((each) => each ?? []);
  const versions = [text !== undefined && versionOf(text), file.stats && !file.unsaved && stampOf(file.stats)];
  if (seen.some(({ version }) => versions.includes(version))) return { kind: 'current' };
  const by = authors(ctx, file.path, Math.max(0, ...seen.map(({ after }) => after)));
  return { kind: seen.length > 0 ? 'stale' : 'unread', by };
}

export function changedSince(shown: string, { by }: { by: string | undefined }): string {
  return `${shown} was changed by ${by ?? 'the user or a command'} since you read it.`;
}
