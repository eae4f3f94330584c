// OpenAI's Responses API, used statelessly: the server stores nothing, and gets its encrypted reasoning back.
import type {
  FunctionTool,
  Response,
  ResponseInputItem,
  ResponseOutputItem,
  ResponseOutputMessage,
  ResponseReasoningItem,
  ResponseStreamEvent,
} from 'openai/resources/responses/responses';
import type { ModelReply, ModelSink } from '../../core/model';
import type { ModelMessage } from '../../protocol/context';
import type { ToolCall } from '../../protocol/events';
import { CallAssembler } from './call-assembler';
import type { Endpoint } from './endpoint';
import { Complaint } from './failure';
import { toolSchema } from './tool-schema';
import { type Api, bodyBuilder, type Metered, type Reader, replayedArguments, userContent } from './wire';

/** A whole reply's items, in order. A call is only marked, since the log has it already. */
interface ResponsesNative {
  model: string;
  items?: (ResponseReasoningItem | ResponseOutputMessage | { type: 'function_call'; id?: string })[];
}

function functionCall(call: ToolCall, id?: string): ResponseInputItem {
  return { type: 'function_call', id, call_id: call.id, name: call.name, arguments: replayedArguments(call) };
}

function assistant(message: Extract<ModelMessage, { role: 'assistant' }>, endpoint: Endpoint): ResponseInputItem[] {
  const native = message.origin === endpoint.server ? (message.native as ResponsesNative | undefined) : undefined;
  const items = native?.model === endpoint.model ? native.items : undefined;
  const calls = [...message.calls];
  // The server takes an item's id only together with the reasoning that led to it, so it is all or nothing.
  if (items?.length && items.filter(({ type }) => type === 'function_call').length === calls.length) {
    return items.flatMap((item) =>
      item.type === 'function_call' ? calls.splice(0, 1).map((call) => functionCall(call, item.id)) : item,
    );
  }
  return [
    ...(message.text ? [{ role: 'assistant' as const, content: message.text }] : []),
    ...calls.map((call) => functionCall(call)),
  ];
}

function inputItems(message: ModelMessage, endpoint: Endpoint): ResponseInputItem[] {
  if (message.role === 'assistant') return assistant(message, endpoint);
  if (message.role === 'tool') return [{ type: 'function_call_output', call_id: message.callId, output: message.text }];
  const { text, urls } = userContent(message, endpoint);
  const images = urls.map((image_url) => ({ type: 'input_image' as const, image_url, detail: 'auto' as const }));
  return [{ role: 'user', content: [{ type: 'input_text', text }, ...images] }];
}

export function responsesBody(endpoint: Endpoint): Api['body'] {
  return bodyBuilder({
    fields: ({ effort, cacheKey, maxOutput = endpoint.maxOutput }) => ({
      model: endpoint.model,
      stream: true,
      store: false,
      // A model that does not reason refuses both.
      ...(endpoint.efforts?.length && { include: ['reasoning.encrypted_content'], reasoning: { effort, summary: 'auto' } }),
      max_output_tokens: maxOutput,
      prompt_cache_key: endpoint.cacheKey ? cacheKey : undefined,
    }),
    promptFields: ({ system, tools }) => ({
      instructions: system,
      tools: tools.map(
        // Left out, `strict` is on, and makes the model fill in every optional input.
        (tool): FunctionTool => ({ type: 'function', ...tool, parameters: toolSchema(tool.parameters, endpoint), strict: false }),
      ),
    }),
    list: 'input',
    promptItems: () => [],
    items: (message) => inputItems(message, endpoint),
  });
}

export class ResponsesReader implements Reader {
  finish?: ModelReply['finish'];
  usage?: Metered;
  readonly #calls: CallAssembler;
  readonly #items: NonNullable<ResponsesNative['items']> = [];
  /** The items whose text came in deltas. */
  readonly #streamed = new Set<number>();
  #summaries = 0;

  constructor(
    private readonly model: string,
    private readonly sink: ModelSink,
  ) {
    this.#calls = new CallAssembler((call) => sink.call(call));
  }

  read(event: ResponseStreamEvent): void {
    switch (event.type) {
      case 'response.output_text.delta':
      case 'response.refusal.delta':
        this.#streamed.add(event.output_index);
        return this.sink.text(event.delta);
      case 'response.reasoning_summary_part.added':
        return this.#summaries++ > 0 ? this.sink.reasoning('\n\n') : undefined;
      case 'response.reasoning_summary_text.delta':
      case 'response.reasoning_text.delta':
        return this.sink.reasoning(event.delta);
      case 'response.output_item.added':
        this.sink.progress();
        if (event.item.type !== 'function_call') return;
        return this.#calls.add({ index: event.output_index, id: event.item.call_id, name: event.item.name });
      case 'response.function_call_arguments.delta':
        this.sink.progress();
        return this.#calls.add({ index: event.output_index, args: event.delta });
      case 'response.output_item.done':
        return this.#keep(event.item, event.output_index);
      case 'response.completed':
      case 'response.incomplete':
      case 'response.failed':
        return this.#end(event.response);
      default:
        if (event.type === 'error' || ('error' in event && event.error)) throw new Complaint(event);
    }
  }

  close(): void {
    if (this.finish === 'stop') this.#calls.finish();
    const items = this.#items.slice(0, this.#items.findLastIndex(({ type }) => type !== 'reasoning') + 1);
    const replayable = this.finish === 'stop' && items.every((item) => item.type !== 'reasoning' || item.encrypted_content);
    if (replayable) this.sink.native({ model: this.model, items } satisfies ResponsesNative);
  }

  #keep(item: ResponseOutputItem, index: number): void {
    this.sink.progress();
    const streamed = this.#streamed.has(index);
    if (item.type === 'function_call') {
      this.#calls.add({ index, id: item.call_id, name: item.name, args: item.arguments, whole: true });
      this.#items.push({ type: item.type, id: item.id });
    } else if (item.type === 'message') {
      if (!streamed) for (const part of item.content) this.sink.text(part.type === 'refusal' ? part.refusal : part.text);
      this.#items.push(item);
    } else if (item.type === 'reasoning') {
      this.#items.push({ type: item.type, id: item.id, summary: item.summary, encrypted_content: item.encrypted_content });
    }
  }

  #end({ status, usage, error, incomplete_details, output }: Response): void {
    if (usage) {
      const { cached_tokens: cached = 0, cache_write_tokens: cacheWrite } = usage.input_tokens_details ?? {};
      this.usage = { input: usage.input_tokens, cached, cacheWrite, output: usage.output_tokens };
    }
    const reason = incomplete_details?.reason;
    if (status === 'failed' || (reason && reason !== 'max_output_tokens'))
      throw new Complaint(error ?? { code: reason, message: `the reply ended with "${reason ?? status}"` });
    // Some proxies give the items only here.
    if (this.#items.length === 0) output?.forEach((item, index) => this.#keep(item, index));
    this.finish = status === 'incomplete' ? 'length' : 'stop';
  }
}
