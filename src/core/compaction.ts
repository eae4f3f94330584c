import type { Context } from '../protocol/context';
import type { Model, Prompt } from './model';
import type { AgentContext } from './tool';

export interface Fit {
  model: Model;
  prompt: Prompt;
  context: Context;
}

/**
 * Called before each step. `forced` follows a server's overflow error, or the user's command.
 * Returns whether the context shrank.
 */
export function compact(ctx: AgentContext, { model, context }: Fit, forced?: 'overflow' | 'manual'): Promise<boolean> {
  const before = context.messages.at(-1)?.seq;
  const due = before !== undefined && (forced !== undefined || ctx.agent.contextTokens > 0.8 * model.contextWindow);
  if (due) ctx.conversation.log.append({ type: 'compacted', agent: ctx.agent.id, before });
  return Promise.resolve(due);
}
