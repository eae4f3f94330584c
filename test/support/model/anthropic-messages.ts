import { plainText, type Dialect, type Json, type Message } from './dialect';

const STOP_REASONS: Record<string, string> = {
  stop: 'end_turn',
  tool_calls: 'tool_use',
  length: 'max_tokens',
  content_filter: 'refusal',
};

/** Tool results travel inside a user message here. */
function split({ role, content }: Json): Message[] {
  const blocks = (type: string): Json[] => (Array.isArray(content) ? content.filter((block) => block.type === type) : []);
  const text = plainText(content);
  if (role === 'assistant') {
    const calls = blocks('tool_use').map(({ id, name, input }) => ({ id, name, arguments: JSON.stringify(input) }));
    return [{ role, text, reasoning: blocks('thinking')[0]?.thinking, calls }];
  }
  const results = blocks('tool_result').map((block): Message => ({
    role: 'tool',
    text: plainText(block.content),
    callId: block.tool_use_id,
  }));
  return text || results.length === 0 ? [...results, { role, text }] : results;
}

export const anthropicMessages: Dialect = {
  name: 'messages',
  messages: (body) => [{ role: 'system', text: plainText(body.system) }, ...body.messages.flatMap(split)],
  writer({ id, model, usage, send }) {
    let index = -1;
    let current: string | undefined;
    const delta = (fields: object) => send({ type: 'content_block_delta', index, delta: fields });
    const close = () => {
      if (current === 'thinking') delta({ type: 'signature_delta', signature: `sealed-${id}` });
      if (current) send({ type: 'content_block_stop', index });
      current = undefined;
    };
    const open = (type: string, fields: object) => {
      close();
      current = type;
      send({ type: 'content_block_start', index: ++index, content_block: { type, ...fields } });
    };
    const counts = { input_tokens: usage.input - usage.cached, cache_read_input_tokens: usage.cached, output_tokens: 1 };
    send({
      type: 'message_start',
      message: { id, type: 'message', role: 'assistant', model, content: [], stop_reason: null, usage: counts },
    });
    return {
      think(thinking) {
        if (current !== 'thinking') open('thinking', { thinking: '', signature: '' });
        delta({ type: 'thinking_delta', thinking });
      },
      text(text) {
        if (current !== 'text') open('text', { text: '' });
        delta({ type: 'text_delta', text });
      },
      openCall: ({ id, name }) => open('tool_use', { id, name, input: {} }),
      callArguments: (partial_json) => delta({ type: 'input_json_delta', partial_json }),
      closeCall: close,
      end(reason) {
        close();
        send({
          type: 'message_delta',
          delta: { stop_reason: STOP_REASONS[reason] ?? reason },
          usage: { output_tokens: usage.output },
        });
        send({ type: 'message_stop' });
      },
    };
  },
};
