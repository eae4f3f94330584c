// Small requests that show what a server can do, for Add Model and `shoal doctor`.
import { type Model, ModelError, type ModelReply, type Prompt } from '../../core/model';
import type { ModelMessage } from '../../protocol/context';
import type { ToolCall } from '../../protocol/events';
import { oneLine } from '../../protocol/text';

type Streams = Pick<Model, 'stream' | 'server' | 'efforts'>;

const TIMEOUT_S = 90;
const PROMPT: Prompt = {
  system: 'You are testing a connection. Do exactly as you are asked, briefly.',
  tools: [
    {
      name: 'lookup',
      description: 'Look up the code of a colour.',
      parameters: { type: 'object', properties: { colour: { type: 'string' } }, required: ['colour'] },
    },
  ],
};

interface Heard extends ModelReply {
  message: Extract<ModelMessage, { role: 'assistant' }>;
  deltas: number;
  firstMs: number;
}

async function ask(model: Streams, messages: ModelMessage[], cancel?: AbortSignal): Promise<Heard> {
  const timeout = AbortSignal.timeout(1000 * TIMEOUT_S);
  const signal = cancel ? AbortSignal.any([cancel, timeout]) : timeout;
  const start = Date.now();
  const message = { text: '', reasoning: '', calls: [] as ToolCall[], native: undefined as unknown };
  let [deltas, firstMs] = [0, 0];
  const write = (channel: 'text' | 'reasoning') => (delta: string) => {
    message[channel] += delta;
    if (deltas++ === 0) firstMs = Date.now() - start;
  };
  const reply = await model
    .stream(
      { prompt: PROMPT, messages, cacheKey: 'probe', effort: model.efforts?.find((effort) => effort === 'low'), signal },
      {
        text: write('text'),
        reasoning: write('reasoning'),
        call: (call) => void message.calls.push(call),
        native: (data) => (message.native = data),
        progress: () => undefined,
        queued: () => undefined,
      },
    )
    .catch((error: unknown) => {
      throw timeout.aborted ? new ModelError('transient', `No whole reply came within ${TIMEOUT_S} s.`) : error;
    });
  return { ...reply, deltas, firstMs, message: { ...message, seq: 0, role: 'assistant', origin: model.server } };
}

/** Resolves with what it saw, and throws when the check fails. */
export async function checkStreaming(model: Streams): Promise<string> {
  const { message, deltas, firstMs, usage } = await ask(model, [{ seq: 0, role: 'user', text: 'Count from 1 to 40.' }]);
  if (!message.text.trim()) throw new Error('The reply was empty.');
  const pieces = deltas > 1 ? `${deltas} pieces` : 'one piece, so something on the way holds the stream back';
  return `first token after ${firstMs} ms, ${pieces}${usage ? '' : '; no usage is reported, so tokens are estimated'}`;
}

/** A whole round: the model calls a tool, and the server takes the reply back with its result. */
export async function checkToolCalls(model: Streams, cancel?: AbortSignal): Promise<string> {
  const question: ModelMessage = { seq: 0, role: 'user', text: 'Use the lookup tool for the colour teal, and tell me its code.' };
  const { message } = await ask(model, [question], cancel);
  if (!message.calls.some(({ name }) => name === 'lookup')) {
    const advice = 'Choose a model that can call tools, or switch tool calling on in the server.';
    throw new Error(`The model called no tool, and said "${oneLine(message.text, 100)}". ${advice}`);
  }
  const code = String(1000 + Math.floor(9000 * Math.random()));
  const results = message.calls.map(({ id }): ModelMessage => ({ seq: 0, role: 'tool', callId: id, text: code }));
  const answer = (await ask(model, [question, message, ...results], cancel)).message.text;
  if (!answer.includes(code)) throw new Error(`The model did not use the tool's result, and said "${oneLine(answer, 100)}".`);
  return 'called a tool and read its result';
}
