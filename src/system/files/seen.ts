// Which version of a file an agent knows. It is kept in the log, so it holds across a restart, and a fork inherits it.
import { createHash } from 'node:crypto';
import type { Stats } from 'node:fs';
import type { Conversation } from '../../core/conversation';
import type { AgentContext } from '../../core/tool';
import type { AgentState } from '../../protocol/state';
import { shownPath } from './paths';

export interface Seen {
  version: string;
  /** The last event before it was seen. */
  after: number;
}

/** Of the text, so that saving an unsaved document does not make it a new version. */
export const versionOf = (text: string): string => createHash('sha256').update(text).digest('base64url').slice(0, 16);

/** Stands in for the version of a file that is too large to read whole. */
export const stampOf = ({ size, mtimeMs, ino }: Stats): string => `${size}:${mtimeMs}:${ino}`;

/** Relative, so that a fork knows the same files in a worktree. */
const nameOf = (ctx: AgentContext, path: string): string => `seen:${shownPath(ctx.rights, path)}`;

function recall(conversation: Conversation, agent: AgentState, name: string, upTo: number): Seen | undefined {
  const { log } = conversation;
  let seen = agent.records.get(name) as Seen | undefined;
  if (seen && (seen.after >= upTo || agent.rewinds.length > 0)) {
    const events = log.history(agent, upTo);
    const seq = events.findLast((each) => {
      const event = log.read(each);
      return event.type === 'record' && event.name === name;
    });
    seen = seq === undefined ? undefined : (log.read<'record'>(seq).data as Seen);
  }
  return seen ?? (agent.fork && recall(conversation, conversation.agent(agent.fork.agent), name, agent.fork.seq));
}

export function lastSeen(ctx: AgentContext, path: string): Seen | undefined {
  return recall(ctx.conversation, ctx.agent, nameOf(ctx, path), Infinity);
}

export function noteSeen(ctx: AgentContext, path: string, version: string): void {
  const { log, state } = ctx.conversation;
  const data: Seen = { version, after: state.seq };
  log.append({ type: 'record', agent: ctx.agent.id, name: nameOf(ctx, path), data });
}
