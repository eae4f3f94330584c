// The part of the Claude Agent SDK that Shoal uses. Its own types cannot be imported, since it is not a dependency.
import { EventEmitter } from 'node:events';
import { PassThrough } from 'node:stream';
import { pathToFileURL } from 'node:url';
import { onAbort } from '../../../../core/abort';
import type { Launch, Wire } from '../wire';

export interface ApiUsage {
  input_tokens?: number | null;
  output_tokens?: number | null;
  cache_read_input_tokens?: number | null;
  cache_creation_input_tokens?: number | null;
}

export type ToolInput = Record<string, unknown>;

export type Block =
  | { type: 'text'; text: string }
  | { type: 'tool_use'; id: string; name: string; input: ToolInput }
  | { type: 'tool_result'; tool_use_id: string; content?: string | { type: string; text?: string }[]; is_error?: boolean };

export type StreamEvent =
  | { type: 'message_start'; message: { id: string; usage: ApiUsage } }
  | { type: 'content_block_delta'; delta: { text?: string; thinking?: string } }
  | { type: 'message_delta'; usage: ApiUsage };

export interface Result {
  type: 'result';
  subtype: string;
  is_error: boolean;
  result?: string;
  errors?: string[];
  stop_reason: string | null;
  terminal_reason?: string;
  /** The prompts that it answers. */
  user_message_uuids?: string[];
  /** These two are running totals. */
  total_cost_usd: number;
  modelUsage: Record<
    string,
    Record<'inputTokens' | 'outputTokens' | 'cacheReadInputTokens' | 'cacheCreationInputTokens', number>
  >;
}

/** `parent_tool_use_id` is set for what Claude Code's own subagents do. */
export type SdkMessage =
  | { type: 'system'; subtype: string; error?: string; attempt?: number }
  | { type: 'stream_event'; event: StreamEvent; parent_tool_use_id: string | null }
  | { type: 'assistant'; message: { id: string; content: Block[] }; error?: string; parent_tool_use_id: string | null }
  | { type: 'user'; uuid?: string; message: { content: string | Block[] }; tool_use_result?: unknown }
  | Result;

export interface Query extends AsyncIterable<SdkMessage> {
  initializationResult(): Promise<unknown>;
  interrupt(options: { cancelQueued: boolean }): Promise<{ cancelled?: string[] } | undefined>;
}

interface Sdk {
  query(params: { prompt: AsyncIterable<object>; options: object }): Query;
}

export function loadSdk(entry: string): Promise<Sdk> {
  return import(pathToFileURL(entry).href) as Promise<Sdk>;
}

/** For the option `spawnClaudeCodeProcess`: the SDK chooses the arguments, and Shoal keeps the process. */
export function spawnOn(wire: Wire, launch: Launch): (wanted: Pick<Launch, 'args' | 'env'>) => object {
  return ({ args, env }) => {
    const stdout = new PassThrough();
    const kill = (): boolean => (void wire.kill(), true);
    const child = Object.assign(new EventEmitter(), {
      stdin: wire.input,
      stdout,
      kill,
      killed: false,
      exitCode: null as number | null,
    });
    wire.onMessage = (_message, line) => stdout.write(`${line}\n`);
    wire.start({ ...launch, args: [...launch.args, ...args], env });
    onAbort(wire.signal, () => {
      stdout.end();
      child.exitCode = 0;
      child.emit('exit', 0, null);
    });
    return child;
  };
}
