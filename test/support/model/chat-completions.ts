import { plainText, type Dialect, type Json } from './dialect';

function fault(body: Json): string | undefined {
  const messages: Json[] = body.messages;
  const replies = messages.filter(({ role }) => role === 'assistant');
  if (!/^(gpt|o\d)/.test(body.model) && messages.some(({ role }) => role === 'developer')) {
    return 'Failed to deserialize the JSON body into the target type: unknown variant `developer`';
  }
  if (messages.some(({ content, tool_calls }) => content == null && !tool_calls?.length)) {
    return 'Invalid assistant message: content or tool_calls must be set';
  }
  if (replies.some(({ tool_calls }) => tool_calls?.length === 0)) return "Invalid 'tool_calls': empty array.";
  if (!/deepseek/.test(body.model)) return;
  if (body.tools?.length > 128) return "Invalid 'tools': array too long. Expected an array with maximum length 128.";
  if (body.max_tokens < 1 || body.max_tokens > 393_216)
    return 'Invalid max_tokens value, the valid range of max_tokens is [1, 393216]';
  if (body.thinking?.type === 'disabled' || body.reasoning_effort === 'none') return;
  if (body.tool_choice === 'required' || body.tool_choice?.function) return 'Thinking mode does not support this tool_choice';
  if (body.tools?.length && replies.some(({ reasoning_content }) => typeof reasoning_content !== 'string')) {
    return 'The `reasoning_content` in the thinking mode must be passed back to the API.';
  }
}

export const chatCompletions: Dialect = {
  name: 'chat',
  fault,
  messages: (body) =>
    body.messages.map((message: Json) => ({
      role: message.role === 'developer' ? 'system' : message.role,
      text: plainText(message.content),
      reasoning: message.reasoning_content ?? message.reasoning,
      calls: message.tool_calls?.map((call: Json) => ({ id: call.id, ...call.function })),
      callId: message.tool_call_id,
    })),
  writer({ id, model, usage, send }) {
    const created = Math.floor(Date.now() / 1000);
    // A literal, since spreading an envelope made this server, not the harness, the slow side of a stream benchmark.
    const chunk = (delta: object, finish_reason: string | null, usage?: object) =>
      send({ id, object: 'chat.completion.chunk', created, model, choices: [{ index: 0, delta, finish_reason }], usage });
    const delta = (fields: object) => chunk(fields, null);
    let index = -1;
    delta({ role: 'assistant', content: null, reasoning_content: '' });
    return {
      think: (reasoning_content) => delta({ reasoning_content }),
      text: (content) => delta({ content }),
      openCall: ({ id, name }) =>
        delta({ tool_calls: [{ index: ++index, id, type: 'function', function: { name, arguments: '' } }] }),
      callArguments: (piece) => delta({ tool_calls: [{ index, function: { arguments: piece } }] }),
      closeCall() {},
      end(finish_reason) {
        chunk({}, finish_reason, {
          prompt_tokens: usage.input,
          completion_tokens: usage.output,
          total_tokens: usage.input + usage.output,
          prompt_cache_hit_tokens: usage.cached,
          prompt_cache_miss_tokens: usage.input - usage.cached,
          prompt_tokens_details: { cached_tokens: usage.cached },
          completion_tokens_details: { reasoning_tokens: usage.reasoning },
        });
        send('data: [DONE]\n\n');
      },
    };
  },
};
