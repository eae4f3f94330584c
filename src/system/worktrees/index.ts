// The life of an agent's worktree. Each step holds the worktree's turn, and logs its outcome before anything is removed.
import { readdir } from 'node:fs/promises';
import type { Conversation } from '../../core/conversation';
import type { AgentContext } from '../../core/tool';
import type { Draft, EventOf, Outcome } from '../../protocol/events';
import { type AgentState, LEAD } from '../../protocol/state';
import { messageOf } from '../../protocol/text';
import { descendants } from '../../protocol/tree';
import { takeBack } from '../changes/undo';
import { ifMissing } from '../errors';
import { statOf } from '../files/content';
import { exclusively } from '../files/exclusive';
import { namePaths } from '../files/paths';
import { collectWork } from './collect';
import { createWorktree } from './create';
import { saveIgnored } from './ignored';
import { layoutOf, readStart, worktreesOf } from './layout';
import { aim, describeWork, type Incoming, mergeWork } from './merge';
import { removeWorktree } from './remove';

export { findRepository } from './repository';

const GONE = 'Its worktree was deleted outside Shoal, and the work in it is lost.';

const holdsWork = ({ worktree }: AgentState): boolean => worktree?.state === 'active' || worktree?.state === 'kept';
const parentOf = ({ conversation, agent, signal }: AgentContext): AgentContext =>
  conversation.contextOf(agent.parent ?? LEAD, signal);
const inTurn = <T>({ conversation, agent }: AgentContext, work: () => Promise<T>): Promise<T> =>
  exclusively([layoutOf(conversation, agent.id).home], work);

function record(
  { conversation, agent }: AgentContext,
  change: Omit<Draft<'worktree'>, 'type' | 'agent' | 'cwd'> & { cwd?: string },
): void {
  conversation.log.append({ type: 'worktree', agent: agent.id, cwd: agent.worktree?.cwd ?? '', ...change });
}

/** A failure leaves a folder for the next sweep, and spoils no merge. */
async function clear({ conversation, agent, host }: AgentContext): Promise<void> {
  await removeWorktree(layoutOf(conversation, agent.id), host.dataDir).catch((error: unknown) =>
    host.warn(`The worktree of ${agent.label} could not be removed: ${messageOf(error)}`),
  );
}

async function close(ctx: AgentContext, state: 'merged' | 'discarded', note: string): Promise<void> {
  const { conversation, agent } = ctx;
  const inside = new Set([agent, ...descendants(conversation.state, agent)].map(({ id }) => id));
  record(ctx, { state, note });
  // A background command would be left in a folder that is gone.
  const commands = [...conversation.state.jobs.values()].filter((job) => job.status === 'running' && inside.has(job.agent));
  await Promise.all(commands.map(({ job }) => conversation.jobs.kill(job, agent.id)));
  await clear(ctx);
}

/** Changes that were logged for a merge, with no outcome after them, are one that a crash cut short. */
function takeBackHalfMerge({ conversation, agent }: AgentContext): Promise<void> {
  const since = agent.worktree?.seq ?? Infinity;
  const begun = agent.changes.filter(({ seq, call, undone }) => seq > since && call === undefined && !undone);
  return takeBack(conversation, begun);
}

export function enter(ctx: AgentContext): Promise<void> {
  const { conversation, agent } = ctx;
  return inTurn(ctx, async () => {
    if (agent.worktree && holdsWork(agent)) {
      const { state, cwd, files } = agent.worktree;
      if (await statOf(cwd)) {
        await takeBackHalfMerge(ctx);
        return state === 'kept' ? record(ctx, { state: 'active', files }) : undefined;
      }
      record(ctx, { state: 'discarded', note: GONE });
      conversation.tell(agent.id, 'Your worktree was deleted outside Shoal. This one is new, and lacks your earlier changes.');
    }
    await clear(ctx);
    const parent = parentOf(ctx);
    const { cwd, huge } = await createWorktree(parent, layoutOf(conversation, agent.id)).catch(async (error: unknown) => {
      await clear(ctx);
      throw error;
    });
    record(ctx, { state: 'active', cwd });
    if (huge.length > 0)
      conversation.tell(agent.id, `Uncommitted files over 64 MB were not copied to your worktree: ${namePaths({}, huge)}.`);
  });
}

/** Merges the work unless there is a reason to `withhold` it. Whatever stands in the way, the work is kept. */
async function settle(ctx: AgentContext, cwd: string, withhold?: string): Promise<void> {
  const { conversation, agent } = ctx;
  const parent = parentOf(ctx);
  const layout = layoutOf(conversation, agent.id);
  const start = await readStart(layout);
  if (!start || !(await statOf(start.top))) return close(ctx, 'discarded', GONE);
  const busy = descendants(conversation.state, agent).some(({ open }) => open) && !conversation.state.cutShort;
  let reason = busy ? 'an agent is still at work in its worktree.' : withhold;
  let incoming: Incoming[] = [];
  let conflicts: string[] = [];
  let ignored = '';
  try {
    await takeBackHalfMerge(ctx);
    incoming = await aim(await collectWork(ctx, layout, start), cwd, parent);
    if (incoming.length === 0 && !busy) reason = undefined;
    if (!reason) ignored = await saveIgnored(ctx, layout, start, incoming);
    if (!reason) conflicts = await mergeWork(ctx, parent, incoming);
    if (conflicts.length > 0) reason = `it conflicts with newer changes to ${namePaths(parent.rights, conflicts)}.`;
  } catch (error) {
    reason = messageOf(error);
  }
  if (!reason)
    return close(ctx, 'merged', `${incoming.length > 0 ? 'Its changes are merged into your folder.' : ''}${ignored}`.trim());
  const { files, patch } = await describeWork(parent, incoming);
  const where = files.length > 0 ? `Read its changes in ${patch}.` : `It is in ${cwd}.`;
  const note = `Its work was not merged, and your folder is unchanged: ${reason} ${where} The work is kept; the user can merge or discard it in the Agents view.`;
  record(ctx, { state: 'kept', files, conflicts, note });
}

export function leave(ctx: AgentContext, outcome: Outcome): Promise<{ note: string; files: string[] }> {
  const { agent } = ctx;
  return inTurn(ctx, async () => {
    if (agent.worktree?.state === 'active')
      await settle(ctx, agent.worktree.cwd, outcome === 'done' ? undefined : 'it did not finish.');
    else if (!holdsWork(agent)) await clear(ctx);
    // Taken from the log, so that a second call after a crash says the same.
    const sinceLastEnd = ({ seq }: { seq: number }): boolean => seq > (agent.lastEnd?.seq ?? 0);
    return {
      note: (agent.worktree && sinceLastEnd(agent.worktree) && agent.worktree.note) || '',
      files: agent.changes.filter(sinceLastEnd).map(({ path }) => path),
    };
  });
}

/** For the user: merges or discards kept work, and tells the parent. Returns what has become of the worktree. */
export function resolveKept(conversation: Conversation, id: string, choice: 'merge' | 'discard'): Promise<EventOf<'worktree'>> {
  const ctx = conversation.contextOf(id);
  const { agent } = ctx;
  return inTurn(ctx, async () => {
    const kept = agent.worktree;
    if (kept?.state !== 'kept' || agent.open) throw new Error(`${agent.label} has no kept work, or is still working.`);
    if (choice === 'merge') await settle(ctx, kept.cwd);
    else if (descendants(conversation.state, agent).some(({ open }) => open))
      throw new Error('An agent is still at work in that worktree.');
    else await close(ctx, 'discarded', '');
    const worktree = agent.worktree ?? kept;
    if (worktree.state !== 'kept') {
      conversation.tell(agent.parent ?? LEAD, `The user ${worktree.state} the kept work of ${agent.id} (${agent.label}).`);
      conversation.tell(agent.id, `The user ${worktree.state} your kept work.`);
    }
    conversation.log.sync();
    return worktree;
  });
}

/** Removes what a crash left of worktrees that hold no work. */
export async function sweep(conversation: Conversation): Promise<void> {
  const names = (await readdir(worktreesOf(conversation)).catch(ifMissing)) ?? [];
  for (const id of new Set(names.map((name) => name.replace(/\.start$/, '')))) {
    const agent = conversation.state.agents.get(id);
    if (!agent || agent.open) continue;
    const ctx = conversation.contextOf(id);
    await inTurn(ctx, async () => (holdsWork(agent) ? undefined : clear(ctx)));
  }
}
