// Estimates, for what no server has counted yet.
import type { ModelMessage } from '../protocol/context';
import type { Prompt } from './model';

export const BYTES_PER_TOKEN = 4;
const TOKENS_PER_MESSAGE = 12;
const TOKENS_PER_IMAGE = 1500;

const known = new WeakMap<object, number>();

function remembered<T extends object>(count: (value: T) => number): (value: T) => number {
  return (value) => {
    let tokens = known.get(value);
    if (tokens === undefined) known.set(value, (tokens = count(value)));
    return tokens;
  };
}

/** By bytes, since scripts with wide characters take more tokens for each. */
export function textTokens(text: string): number {
  return Math.ceil(Buffer.byteLength(text) / BYTES_PER_TOKEN);
}

export const promptTokens = remembered(({ system, tools }: Prompt) => textTokens(system) + textTokens(JSON.stringify(tools)));

const messageTokens = remembered((message: ModelMessage) => {
  const own = TOKENS_PER_MESSAGE + textTokens(message.text);
  if (message.role === 'tool') return own;
  if (message.role === 'user') return own + TOKENS_PER_IMAGE * (message.images?.length ?? 0);
  return message.calls.reduce(
    (sum, { args }) => sum + TOKENS_PER_MESSAGE + textTokens(args),
    own + textTokens(message.reasoning),
  );
});

export function messagesTokens(messages: readonly ModelMessage[]): number {
  return messages.reduce((sum, message) => sum + messageTokens(message), 0);
}
