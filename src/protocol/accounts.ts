// The part of the fold that counts what agents spend, and records what they did.
import type { Details, Usage } from './events';
import type { AgentState, ConversationState, Spending } from './state';
import { oneLine } from './text';
import { lineage } from './tree';

export function renewBudget(state: ConversationState): void {
  state.budget = { agents: 0, tokens: 0, cost: 0 };
}

export function addSpending(sum: Spending, { input, cached, output, cost, unpriced }: Spending): Spending {
  sum.input += input;
  sum.cached += cached;
  sum.output += output;
  sum.cost += cost;
  sum.unpriced ||= unpriced;
  return sum;
}

export function spend(state: ConversationState, agent: AgentState, usage: Usage, cost: number | undefined): void {
  const spent = { ...usage, cost: cost ?? 0, unpriced: cost === undefined };
  addSpending(agent.spent, spent);
  addSpending(state.spent, spent);
  state.budget.tokens += usage.input + usage.output;
  state.budget.cost += spent.cost;
}

export function witnessDetails(state: ConversationState, agent: AgentState, details: Details | undefined): void {
  if (!details) return;
  agent.unattributed ||= details.kind === 'command' || details.files.some((file) => file.change === undefined);
  for (const { evidence } of lineage(state, agent)) {
    if (details.kind === 'diff') evidence.files.push(...details.files.map((file) => file.path));
    else evidence.commands.push({ command: oneLine(details.command, 120), exitCode: details.exitCode });
  }
}
