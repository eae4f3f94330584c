import type { Message } from './dialect';
import { tokensOf } from './ledger';
import type { ModelRequest } from './request';

const TOOL_NAME = /^[\w-]{1,64}$/;

/** Why a real server would answer this request with a 400, if it would. */
export function faultOf(request: ModelRequest, contextWindow?: number): string | undefined {
  try {
    JSON.parse(request.raw.toString(), (key, value) => {
      if (!key.isWellFormed() || (typeof value === 'string' && !value.isWellFormed()))
        throw new Error('unexpected end of hex escape');
      return value;
    });
    if (typeof request.body.model !== 'string') return 'Missing field `model`';
    if (request.messages.length === 0) return 'Empty input messages';
  } catch (error) {
    return `Failed to parse the request body as JSON: ${(error as Error).message}`;
  }
  if (!request.body.stream) return 'The scripted model only streams: set `stream` to true.';
  return (
    request.dialect.fault?.(request.body) ??
    toolFault(request.tools) ??
    callFault(request.messages) ??
    overflow(request, contextWindow)
  );
}

function toolFault(names: string[]): string | undefined {
  const bad = names.find((name) => !TOOL_NAME.test(name));
  if (bad !== undefined) return `Invalid tool name '${bad}': expected a string that matches the pattern '^[a-zA-Z0-9_-]{1,64}$'.`;
  if (new Set(names).size < names.length) return 'Tool names must be unique.';
}

function callFault(messages: Message[]): string | undefined {
  const open = new Set<string | undefined>();
  const unanswered = () =>
    `An assistant message with 'tool_calls' must be followed by tool messages responding to each 'tool_call_id'. Missing: ${[...open].join(', ')}`;
  for (const { role, callId, calls = [] } of messages) {
    if (role !== 'tool' && open.size > 0) return unanswered();
    if (role === 'tool' && !open.delete(callId))
      return "Messages with role 'tool' must be a response to a preceding message with 'tool_calls'";
    for (const call of calls) {
      if (!call.id || open.has(call.id)) return `Invalid or duplicate tool call id '${call.id}'`;
      if (!isJson(call.arguments)) return `Failed to parse the arguments of tool call '${call.id}' as JSON`;
      open.add(call.id);
    }
  }
  if (open.size > 0) return unanswered();
}

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

function overflow(request: ModelRequest, contextWindow = Infinity): string | undefined {
  if (contextWindow === Infinity) return;
  const prompt = tokensOf(request);
  const completion = request.body.max_tokens ?? request.body.max_completion_tokens ?? request.body.max_output_tokens ?? 0;
  if (prompt + completion <= contextWindow) return;
  return (
    `This model's maximum context length is ${contextWindow} tokens. However, you requested ${prompt + completion} tokens ` +
    `(${prompt} in the messages, ${completion} in the completion). Please reduce the length of the messages or completion.`
  );
}
