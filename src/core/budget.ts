import { formatCost, formatTokens, plural } from '../protocol/text';
import type { AgentContext } from './tool';

function reached({ conversation, settings: { limits } }: AgentContext, next: 'agent' | 'request'): string | undefined {
  const { agents, cost, tokens } = conversation.state.budget;
  if (next === 'agent' && agents >= limits.agents)
    return `${plural(agents, 'agent')} started, the most that limits.agents allows`;
  if (cost >= limits.cost) return `${formatCost({ cost, unpriced: false })} spent, and limits.cost is $${limits.cost}`;
  if (tokens >= limits.tokens) return `${formatTokens(tokens)} tokens used, and limits.tokens is ${formatTokens(limits.tokens)}`;
  return undefined;
}

/**
 * Undefined when the next agent or request may start; otherwise a pause, after which the caller checks again.
 * It is not async, so that a caller can check and start in one tick.
 */
export function budgetPause(ctx: AgentContext, next: 'agent' | 'request'): Promise<void> | undefined {
  const { asks } = ctx.conversation;
  const limit = reached(ctx, next);
  if (limit) return asks.pause(ctx, 'limit', { kind: 'pause', cause: 'limit', message: `Paused: ${limit} for one message.` });
  return asks.isPaused('limit') ? asks.pause(ctx, 'limit') : undefined;
}
