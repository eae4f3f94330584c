// An agent's end, and the notice that its parent gets, are logged together: the result arrives exactly once.
import type { Draft, Outcome } from '../protocol/events';
import { hasFailed } from '../protocol/outcomes';
import type { AgentState } from '../protocol/state';
import { messageOf, shortPath } from '../protocol/text';
import { parentOf } from '../protocol/tree';
import type { Isolation } from './plugin';
import type { TurnEnd } from './provider';
import { childNotice } from './results';
import { demandValue, exhausted } from './structured';
import type { AgentContext } from './tool';

function owesValue({ schema, value, firstEnd }: AgentState): boolean {
  return schema !== undefined && !value && firstEnd === undefined;
}

function howItEnded(agent: AgentState): TurnEnd {
  if (agent.halt?.scope === 'subtree' || !agent.lastTurn) return { outcome: 'stopped' };
  if (agent.value) return { outcome: 'done' };
  // An interrupt that came too late for its turn still keeps it from being asked again.
  if (agent.halt && owesValue(agent)) return { outcome: 'stopped' };
  return (agent.lastTurn.outcome === 'stopped' ? undefined : exhausted(agent)) ?? agent.lastTurn;
}

function wakeFor(parent: AgentState, child: AgentState, end: TurnEnd): Draft<'message'>['wake'] {
  if (child.halt?.scope === 'subtree' && parent.halt?.scope === 'subtree') return 'never';
  return hasFailed(end) || child.firstEnd !== undefined ? 'now' : (child.batch ?? 'now');
}

async function leave(ctx: AgentContext, isolation: string, outcome: Outcome): ReturnType<Isolation['leave']> {
  try {
    return await ctx.conversation.harness.isolation(isolation).leave(ctx, outcome);
  } catch (error) {
    return { note: `Its work was not merged: ${messageOf(error)}`, files: [] };
  }
}

/** Ends an agent that has nothing left to do, unless it still owes a value. */
export async function endAgent(ctx: AgentContext): Promise<void> {
  const { conversation, agent } = ctx;
  const { log, harness, state } = conversation;
  const { outcome, error } = howItEnded(agent);
  if (agent.schema && owesValue(agent) && (outcome === 'done' || outcome === 'empty')) {
    return demandValue(log, agent, agent.schema, harness.isNative(agent));
  }

  const { cwd } = ctx.rights;
  const left = agent.isolation ? await leave(ctx, agent.isolation, outcome) : undefined;
  // Paths in its worktree, and then in the folder that it was merged into.
  const shown = (path: string): string => shortPath(shortPath(path, cwd), ctx.rights.cwd);
  const files = [...new Set([...agent.evidence.files, ...(left?.files ?? [])].map(shown))];
  const ended: Draft<'ended'> = {
    type: 'ended',
    agent: agent.id,
    outcome,
    error,
    text: agent.text,
    value: agent.value?.value,
    by: outcome === 'stopped' ? agent.halt?.by : undefined,
    evidence: { ...agent.evidence, files },
    note: left?.note || undefined,
  };

  const parent = parentOf(state, agent);
  // A call that is over, because its tool was gone after a crash say, waits for nothing.
  const { call = 0 } = agent;
  const awaited =
    agent.mode === 'awaited' && agent.firstEnd === undefined && (parent?.calls.has(call) || conversation.jobs.has(call));
  if (!parent || awaited || agent.mode === 'detached') log.append(ended);
  else {
    const text = childNotice(conversation, parent, agent, ended);
    log.append(ended, {
      type: 'message',
      agent: parent.id,
      kind: 'notice',
      from: agent.id,
      wake: wakeFor(parent, agent, ended),
      text,
    });
  }
  log.sync();
}
