// What the tree says about one agent.
import * as vscode from 'vscode';
import type { Conversation } from '../../core/conversation';
import { type ChangeSummary, summarizeChanges } from '../../protocol/changes';
import type { AgentState } from '../../protocol/state';
import { formatCost, formatDuration, formatTokens } from '../../protocol/text';
import { descendants, elapsedMs, listAgent, statusOf } from '../../protocol/tree';
import { noteText } from '../../protocol/view/words';
import { facts, nameOf, statusLabel } from '../labels';

export const lineCounts = ({ added, removed }: { added: number; removed: number }): string => `+${added} −${removed}`;

export function changesOf(changes: ChangeSummary): string | undefined {
  const { length } = changes.files;
  if (length === 0) return undefined;
  if (changes.files.every(({ undone }) => undone)) return vscode.l10n.t('undone');
  return `${length === 1 ? vscode.l10n.t('1 file') : vscode.l10n.t('{0} files', length)} ${lineCounts(changes)}`;
}

/** Its role or backend, and its model. */
export function runsOn({ harness }: Conversation, agent: AgentState): string {
  const external = agent.provider !== 'spawn' && agent.provider !== 'fork';
  const model = agent.model || agent.lastStep?.model || (external ? undefined : harness.findModel()?.name);
  return facts(agent.role, external && agent.provider, agent.unconfined && vscode.l10n.t('unconfined'), model);
}

export function worktreeOf({ worktree }: AgentState): string | undefined {
  if (worktree?.state === 'active') return vscode.l10n.t('worktree');
  if (worktree?.state !== 'kept') return undefined;
  return worktree.conflicts?.length ? vscode.l10n.t('merge conflict') : vscode.l10n.t('not merged');
}

export function totalsOf({ state }: Conversation, agent: AgentState, now: number): string {
  const tokens = agent.spent.input + agent.spent.output;
  return facts(formatDuration(elapsedMs(state, agent, now)), tokens > 0 && formatTokens(tokens));
}

function noteOf(conversation: Conversation, agent: AgentState, now: number): string | undefined {
  const { note, until } = conversation.activity(agent.id) ?? {};
  return note && noteText(vscode.l10n, note, until === undefined ? 0 : until - now);
}

/** What an open agent is doing at this moment. */
export function doing(conversation: Conversation, agent: AgentState, now: number): string {
  const { state } = conversation;
  const { status, tool } = listAgent(state, agent);
  if (status === 'idle') return vscode.l10n.t('{0} running', descendants(state, agent).filter(({ open }) => open).length);
  const writing = conversation.activity(agent.id)?.text ? vscode.l10n.t('writing') : vscode.l10n.t('thinking');
  return noteOf(conversation, agent, now) ?? tool ?? (status === 'waiting' ? statusLabel(status) : writing);
}

export function tooltipOf(conversation: Conversation, agent: AgentState): string {
  const { input, cached, output } = agent.spent;
  const changes = summarizeChanges(conversation.state, { agent: agent.id });
  const hits = `${Math.round((100 * cached) / input)}%`;
  const lines = [
    facts(nameOf(agent), agent.parent && agent.id, statusLabel(statusOf(conversation.state, agent))),
    !agent.open && agent.lastEnd?.error,
    facts(runsOn(conversation, agent), agent.effort, agent.ceiling),
    input > 0 && vscode.l10n.t('{0} tokens in ({1} cached), {2} out', formatTokens(input), hits, formatTokens(output)),
    input > 0 && (formatCost(agent.spent) ?? vscode.l10n.t('The price is unknown.')),
    changesOf(changes),
    changes.unattributed && vscode.l10n.t('Changes made by commands or external agents are not tracked.'),
    worktreeOf(agent) && facts(worktreeOf(agent), agent.worktree?.cwd, agent.worktree?.conflicts?.join(', ')),
  ];
  return lines.filter(Boolean).join('\n');
}
