import type { ChatCompletionFunctionTool, ChatCompletionMessageParam } from 'openai/resources/chat/completions';
import type { ModelMessage } from '../../protocol/context';
import type { Endpoint } from './endpoint';
import { toolSchema } from './tool-schema';
import { type Api, bodyBuilder, replayedArguments, userContent } from './wire';

/** What a reply leaves in the log, beyond its text, reasoning and calls. */
export interface ChatNative {
  /** Signatures hold only for the model that made them, even behind one router. */
  model: string;
  /** Reasoning goes back under the name that it came by. The default is `reasoning_content`. */
  field?: 'reasoning';
  details?: object[];
  signatures?: Record<string, unknown>;
}

function assistant(message: Extract<ModelMessage, { role: 'assistant' }>, endpoint: Endpoint): ChatCompletionMessageParam {
  const { text, calls } = message;
  const ours = message.origin === endpoint.server;
  const native = ours ? (message.native as ChatNative | undefined) : undefined;
  const { details, signatures } = native?.model === endpoint.model ? native : ({} as Partial<ChatNative>);
  const toolCalls = calls.map((call, position) => ({
    id: call.id,
    type: 'function' as const,
    function: { name: call.name, arguments: replayedArguments(call) },
    extra_content: signatures?.[call.id] ?? (position === 0 ? endpoint.noSignature : undefined),
  }));
  const reasoning = {
    reasoning_content: endpoint.noReasoning,
    ...(ours && message.reasoning && { [native?.field ?? 'reasoning_content']: message.reasoning }),
    reasoning_details: details,
  };
  return {
    role: 'assistant',
    content: !text && endpoint.omitsEmptyContent ? undefined : text,
    ...reasoning,
    tool_calls: toolCalls.length > 0 ? toolCalls : undefined,
  };
}

function wireMessage(message: ModelMessage, endpoint: Endpoint): ChatCompletionMessageParam {
  if (message.role === 'assistant') return assistant(message, endpoint);
  if (message.role === 'tool') return { role: 'tool', tool_call_id: message.callId, content: message.text };
  const { text, urls } = userContent(message, endpoint);
  const images = urls.map((url) => ({ type: 'image_url' as const, image_url: { url } }));
  return { role: 'user', content: images.length > 0 ? [{ type: 'text', text }, ...images] : text };
}

export function chatBody(endpoint: Endpoint): Api['body'] {
  const { effortFields = (effort) => ({ reasoning_effort: effort }), outputCap = 'max_tokens' } = endpoint;
  return bodyBuilder({
    fields: ({ effort, cacheKey, maxOutput = endpoint.maxOutput }) => ({
      model: endpoint.model,
      stream: true,
      stream_options: { include_usage: true },
      ...endpoint.fields,
      ...(effort && effortFields(effort)),
      ...(maxOutput && { [outputCap]: maxOutput }),
      ...(endpoint.cacheKey && { prompt_cache_key: cacheKey }),
    }),
    promptFields({ tools }) {
      const functions = tools.map(({ name, description, parameters }): ChatCompletionFunctionTool => ({
        type: 'function',
        function: { name, description, parameters: toolSchema(parameters, endpoint) },
      }));
      return functions.length > 0 ? { tools: functions } : {};
    },
    list: 'messages',
    promptItems: ({ system }) => [{ role: 'system', content: system }],
    items: (message) => [wireMessage(message, endpoint)],
  });
}
