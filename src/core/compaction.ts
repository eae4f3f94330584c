// Keeps an agent within its model's window: first by dropping old tool output, then by a summary.
import type { Context, ModelMessage } from '../protocol/context';
import { formatTokens } from '../protocol/text';
import type { Model, Prompt } from './model';
import { messagesTokens, promptTokens, textTokens } from './tokens';
import type { AgentContext } from './tool';

export interface Fit {
  model: Model;
  prompt: Prompt;
  context: Context;
}

// Shares of the room that the prompt and the standing context leave in the window.
const DUE = 0.8;
const ENOUGH = 0.55;
const RECENT = 0.2;
const SUMMARY = 0.35;
/** A step that the model has not read yet is kept whole up to this size. */
const UNREAD = 0.6;
const LEAST_ROOM = 400;

/** The `seq` from which the messages take at most `tokens`. A reply and its results share one, so they stay together. */
function recentFrom(messages: readonly ModelMessage[], tokens: number): number {
  let from = Infinity;
  let left = tokens;
  for (let at = messages.length - 1, message; (message = messages[at]); at--) {
    if ((left -= messagesTokens([message])) < 0) break;
    if (message.role !== 'tool') from = message.seq;
  }
  return from;
}

/**
 * Called before each step. `forced` follows a server's overflow error, or the user's command.
 * Returns whether the context shrank.
 */
export async function compact(ctx: AgentContext, fit: Fit, forced?: 'overflow' | 'manual'): Promise<boolean> {
  const { model, prompt, context } = fit;
  const { conversation, agent } = ctx;
  const { messages } = context;
  const lastReply = messages.findLastIndex(({ role }) => role === 'assistant');
  const estimate = promptTokens(prompt) + messagesTokens(messages);
  const counted = agent.contextTokens + messagesTokens(messages.slice(lastReply + 1));
  // All sizes below are estimates, so the window shrinks by as much as the server has counted more.
  const believed = model.contextWindow * Math.min(1, estimate / counted);
  const window = forced === 'overflow' ? Math.min(believed, estimate) : believed;
  const standing = [...context.sections.values()].reduce((sum, { text }) => sum + textTokens(text), 0);
  const fixed = promptTokens(prompt) + standing;
  // Not left to the server, since some drop what does not fit without a word.
  if (model.contextWindow - fixed < LEAST_ROOM && estimate > model.contextWindow) {
    throw new Error(
      `The request is too long for ${model.name}: the prompt, tools and standing instructions such as AGENTS.md take about ` +
        `${formatTokens(fixed)} of its ${formatTokens(model.contextWindow)} tokens. Choose a model with a larger window, ` +
        'or raise the window on the server and contextWindow in the profile.',
    );
  }
  const room = window - fixed;
  const used = estimate - fixed;
  if (forced === 'manual' ? lastReply < 0 : room < LEAST_ROOM || (!forced && used <= DUE * room)) return false;

  const unread = messages[lastReply + 1]?.seq ?? Infinity;
  const recent = forced === 'manual' ? Infinity : recentFrom(messages, RECENT * room);
  const next = conversation.state.seq + 1;
  const before = Math.min(recent, unread, next);
  const pruned = context.branch(Infinity);
  pruned?.apply({ type: 'compacted', agent: agent.id, before, seq: next, at: 0 });
  const usedAfterPruning = messagesTokens(pruned?.messages ?? messages) - standing;
  if (forced !== 'manual' && usedAfterPruning <= ENOUGH * room) {
    conversation.log.append({ type: 'compacted', agent: agent.id, before });
    return true;
  }

  const keepsUnread = forced !== 'manual' && recentFrom(messages, UNREAD * room) <= unread;
  const cut = Math.min(keepsUnread ? before : recent, next);
  const old = messages.filter(({ seq }) => seq < cut);
  // While it still fits, a request that is mostly one new message is better sent whole.
  const gain = messagesTokens(old.filter(({ seq }) => seq < unread)) - standing;
  if (old.length === 0 || (!forced && used <= room && gain < RECENT * room)) return false;
  const { summarise } = await import('./summary');
  const share = keepsUnread || forced === 'manual' ? SUMMARY : SUMMARY + RECENT;
  const summary = await summarise(ctx, context, { cut, window, tokens: Math.max(LEAST_ROOM / 2, share * room) });
  conversation.log.append({ type: 'compacted', agent: agent.id, before: cut, summary });
  return true;
}
