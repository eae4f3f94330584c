// The part of the fold that counts what agents spend, and records what they did.
import type { Details, Usage } from './events';
import type { AgentState, ConversationState } from './state';
import { oneLine } from './text';
import { lineage } from './tree';

export function renewBudget(state: ConversationState): void {
  state.budget = { agents: 0, tokens: 0, cost: 0 };
}

export function spend(state: ConversationState, agent: AgentState, usage: Usage, cost: number | undefined): void {
  for (const spent of [agent.spent, state.spent]) {
    spent.input += usage.input;
    spent.cached += usage.cached;
    spent.output += usage.output;
    spent.cost += cost ?? 0;
    spent.unpriced ||= cost === undefined;
  }
  state.budget.tokens += usage.input + usage.output;
  state.budget.cost += cost ?? 0;
}

export function witnessDetails(state: ConversationState, agent: AgentState, details: Details | undefined): void {
  if (!details) return;
  agent.unattributed ||= details.kind === 'command' || details.files.some((file) => file.change === undefined);
  for (const { evidence } of lineage(state, agent)) {
    if (details.kind === 'diff') evidence.files.push(...details.files.map((file) => file.path));
    else evidence.commands.push({ command: oneLine(details.command, 120), exitCode: details.exitCode });
  }
}
