// Claude Code, through the Claude Agent SDK.
import { randomUUID } from 'node:crypto';
import { PassThrough } from 'node:stream';
import { setImmediate as settle } from 'node:timers/promises';
import { type Deferred, deferred } from '../../../../core/abort';
import { messageOf } from '../../../../protocol/text';
import { findClaudeSdk } from '../../../../system/claude-sdk';
import { type Adapter, type Bookmark, type Link, type PromptEnd, READ_INSTRUCTIONS, type Session } from '../adapter';
import { textOf } from '../details';
import { confinement } from './confinement';
import {
  type ApiUsage,
  type Block,
  loadSdk,
  type Query,
  type Result,
  type SdkMessage,
  spawnOn,
  type StreamEvent,
  type ToolInput,
} from './sdk';
import { Spending } from './spending';
import { detailsOf, shownName } from './tools';

const LOG_IN = 'Log in with "claude" in a terminal, or put ANTHROPIC_API_KEY in the setting backends.claude-code.env.';

/** Its commands start in the working folder, and its work ends with its turn. */
const ENV = { CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR: '1', CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: '1' };

function endOf(result: Result, unauthorized: boolean): PromptEnd {
  if (result.subtype === 'error_max_budget_usd') return 'spent';
  if (result.terminal_reason?.startsWith('aborted')) return { outcome: 'stopped' };
  if (!result.is_error) return { outcome: result.stop_reason === 'max_tokens' ? 'cut-off' : 'done' };
  const why = result.errors?.join('\n') || result.result || result.subtype;
  return { outcome: 'failed', error: `Claude Code: ${why}${unauthorized ? `\n${LOG_IN}` : ''}` };
}

class ClaudeCode implements Session {
  readonly steers = true;
  readonly #pending = new Map<string, { end: Deferred<PromptEnd>; onRead(): void }>();
  readonly #calls = new Map<string, { name: string; input: ToolInput }>();
  readonly #spending: Spending;
  #reply?: { id: string; usage: ApiUsage };
  #unauthorized = false;

  constructor(
    private readonly link: Link,
    private readonly query: Query,
    private readonly prompts: PassThrough,
    bookmark: Bookmark,
  ) {
    this.#spending = new Spending(link.listener, bookmark);
    this.#read().catch((error: unknown) => link.wire.fail(`failed (${messageOf(error)})`));
  }

  prompt(content: string, onRead: () => void): Promise<PromptEnd> {
    const [uuid, end] = [randomUUID(), deferred<PromptEnd>()];
    this.#pending.set(uuid, { end, onRead });
    this.prompts.write({ type: 'user', uuid, message: { role: 'user', content }, parent_tool_use_id: null });
    return end.promise;
  }

  async cancel(): Promise<void> {
    // The SDK writes a prompt a moment later than an interrupt, which would overtake it.
    await settle();
    // A message in its queue would start another turn.
    const receipt = await this.query.interrupt({ cancelQueued: true });
    this.#end({ outcome: 'stopped' }, receipt?.cancelled ?? []);
  }

  async leave(): Promise<void> {
    // With only its input closed, it would finish the turn.
    if (this.#pending.size > 0) await this.cancel();
  }

  async #read(): Promise<void> {
    for await (const message of this.query) this.#hear(message);
  }

  #hear(message: SdkMessage): void {
    const { listener } = this.link;
    switch (message.type) {
      case 'stream_event':
        return message.parent_tool_use_id ? undefined : this.#stream(message.event);
      case 'assistant': {
        const { id, content } = message.message;
        this.#unauthorized = message.error === 'authentication_failed';
        // When streaming fails, it asks again for the reply in one piece.
        const unheard = id !== this.#reply?.id && !message.error && !message.parent_tool_use_id;
        for (const block of content) {
          if (block.type === 'text' && unheard) listener.write('text', block.text, id);
          if (block.type !== 'tool_use') continue;
          this.#calls.set(block.id, block);
          listener.call(block.id, shownName(block.name), block.input);
        }
        return;
      }
      case 'user':
        this.#pending.get(message.uuid ?? '')?.onRead();
        for (const block of Array.isArray(message.message.content) ? message.message.content : [])
          this.#result(block, message.tool_use_result);
        return;
      case 'system':
        if (message.subtype !== 'api_retry') return;
        listener.discard();
        listener.note('retrying');
        // One retry renews a login. It would go on for minutes with a wrong key.
        if (message.error === 'authentication_failed' && (message.attempt ?? 0) > 1)
          this.#end({ outcome: 'failed', error: `Claude Code's key was refused. ${LOG_IN}` });
        return;
      case 'result': {
        this.#spending.result(message);
        const end = endOf(message, this.#unauthorized);
        this.#end(end, end === 'spent' || end.outcome === 'failed' ? undefined : message.user_message_uuids);
      }
    }
  }

  #stream(event: StreamEvent): void {
    const { listener } = this.link;
    if (event.type === 'message_start') this.#reply = event.message;
    if (event.type === 'message_delta') {
      const known = Object.entries(event.usage).filter(([, count]) => count !== null);
      this.#spending.reply({ ...this.#reply?.usage, ...Object.fromEntries(known) });
    }
    if (event.type !== 'content_block_delta') return;
    listener.write('reasoning', event.delta.thinking ?? '');
    listener.write('text', event.delta.text ?? '', this.#reply?.id);
  }

  #result(block: Block, data: unknown): void {
    if (block.type !== 'tool_result') return;
    const call = this.#calls.get(block.tool_use_id);
    this.#calls.delete(block.tool_use_id);
    const result = { text: textOf(block.content), error: block.is_error };
    this.link.listener.result(block.tool_use_id, {
      ...result,
      details: call && detailsOf(call.name, call.input, { ...result, data }),
    });
  }

  /** A message that came too late to join a turn gets a result of its own. */
  #end(end: PromptEnd, answered = [...this.#pending.keys()]): void {
    for (const uuid of answered) {
      this.#pending.get(uuid)?.end.resolve(end);
      this.#pending.delete(uuid);
    }
  }
}

export const openClaudeCode: Adapter = async (ctx, launch, link) => {
  const sdk = await loadSdk(findClaudeSdk(ctx.settings, ctx.host) ?? '');
  const { wire, listener, resume } = link;
  const bookmark = resume ?? { id: randomUUID() };
  const prompts = new PassThrough({ objectMode: true });
  const options = {
    ...confinement(ctx, listener),
    ...(resume ? { resume: resume.id } : { sessionId: bookmark.id }),
    cwd: launch.cwd,
    env: { ...launch.env, ...ENV },
    model: ctx.agent.model,
    additionalDirectories: ctx.rights.roots.slice(1),
    systemPrompt: { type: 'preset', preset: 'claude_code', append: READ_INSTRUCTIONS },
    includePartialMessages: true,
    // The echo of a message says that it has left the queue.
    extraArgs: { 'replay-user-messages': null },
    pathToClaudeCodeExecutable: launch.command,
    spawnClaudeCodeProcess: spawnOn(wire, launch),
  };
  const query = sdk.query({ prompt: prompts, options });
  const session = new ClaudeCode(link, query, prompts, bookmark);
  await query.initializationResult();
  listener.bookmark(bookmark);
  return session;
};
