import { plainText, type Dialect, type Json, type Message } from './dialect';

function messages(body: Json): Message[] {
  const all: Message[] = body.instructions ? [{ role: 'system', text: body.instructions }] : [];
  // One reply comes back as several items in a row.
  const reply = () => {
    if (all.at(-1)?.role !== 'assistant') all.push({ role: 'assistant', text: '' });
    return all.at(-1)!;
  };
  for (const item of typeof body.input === 'string' ? [{ role: 'user', content: body.input }] : body.input) {
    if (item.type === 'reasoning') reply().reasoning = plainText(item.summary);
    else if (item.type === 'function_call')
      (reply().calls ??= []).push({ id: item.call_id, name: item.name, arguments: item.arguments });
    else if (item.type === 'function_call_output') all.push({ role: 'tool', text: plainText(item.output), callId: item.call_id });
    else if (item.role === 'assistant') reply().text += plainText(item.content);
    else if (item.role) all.push({ role: item.role === 'user' ? 'user' : 'system', text: plainText(item.content) });
  }
  return all;
}

export const responses: Dialect = {
  name: 'responses',
  messages,
  fault(body) {
    const lost = [body.input].flat().find((item) => item.type === 'reasoning' && !item.encrypted_content);
    if (lost && body.store === false)
      return `Item with id '${lost.id}' not found. Items are not persisted when \`store\` is set to false.`;
  },
  writer({ id, model, usage, send }) {
    const output: Json[] = [];
    let item: Json;
    let sequence = 0;
    const emit = (type: string, fields: object) => send({ type: `response.${type}`, sequence_number: sequence++, ...fields });
    const emitForItem = (type: string, fields: object) =>
      emit(type, { item_id: item.id, output_index: output.length, ...fields });
    const close = () => {
      if (!item) return;
      emit('output_item.done', { output_index: output.length, item: Object.assign(item, { status: 'completed' }) });
      output.push(item);
      item = undefined;
    };
    const open = (type: string, fields: object) => {
      close();
      item = { type, id: `${type}_${id}_${output.length}`, status: 'in_progress', ...fields };
      emit('output_item.added', { output_index: output.length, item });
    };
    emit('created', { response: { id, object: 'response', model, status: 'in_progress', output: [] } });
    return {
      think(delta) {
        if (item?.type !== 'reasoning') open('reasoning', { summary: [], encrypted_content: `sealed-${id}` });
        (item.summary[0] ??= { type: 'summary_text', text: '' }).text += delta;
        emitForItem('reasoning_summary_text.delta', { summary_index: 0, delta });
      },
      text(delta) {
        if (item?.type !== 'message') open('message', { role: 'assistant', content: [] });
        (item.content[0] ??= { type: 'output_text', text: '', annotations: [] }).text += delta;
        emitForItem('output_text.delta', { content_index: 0, delta });
      },
      openCall: ({ id: call_id, name, namespace }) => open('function_call', { call_id, name, namespace, arguments: '' }),
      callArguments(delta) {
        item.arguments += delta;
        emitForItem('function_call_arguments.delta', { delta });
      },
      closeCall() {
        emitForItem('function_call_arguments.done', { name: item.name, arguments: item.arguments });
        close();
      },
      end(reason) {
        if (item?.type !== 'function_call') close();
        const status = reason === 'stop' || reason === 'tool_calls' ? 'completed' : 'incomplete';
        const incomplete_details = status === 'completed' ? null : { reason: reason === 'length' ? 'max_output_tokens' : reason };
        const counts = {
          input_tokens: usage.input,
          input_tokens_details: { cached_tokens: usage.cached },
          output_tokens: usage.output,
          output_tokens_details: { reasoning_tokens: usage.reasoning },
          total_tokens: usage.input + usage.output,
        };
        emit(status, { response: { id, object: 'response', model, status, incomplete_details, output, usage: counts } });
      },
    };
  },
};
