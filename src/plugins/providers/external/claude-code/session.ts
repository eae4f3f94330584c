// Claude Code, through the Claude Agent SDK.
import { randomUUID } from 'node:crypto';
import { PassThrough } from 'node:stream';
import { type Deferred, deferred } from '../../../../core/abort';
import type { AgentContext } from '../../../../core/tool';
import { messageOf } from '../../../../protocol/text';
import { findClaudeSdk } from '../../../../system/claude-sdk';
import type { Adapter, Asking, Bookmark, Link, Listener, PromptEnd, Session } from '../adapter';
import { textOf } from '../details';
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
import { accessesOf, detailsOf, READ_ONLY_TOOLS, settled, shownName, UNFIT_TOOLS } from './tools';

const LOG_IN = 'Log in with "claude" in a terminal, or put ANTHROPIC_API_KEY in the setting backends.claude-code.env.';
const LEAST_BUDGET = 0.01;

/** Its commands start in the working folder, and its work ends with its turn. */
const ENV = { CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR: '1', CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: '1' };

/** Sends every call to `canUseTool`, even one that Claude Code's own rules allow. What they deny stays denied. */
const alwaysAsk = (): Promise<object> =>
  Promise.resolve({ hookSpecificOutput: { hookEventName: 'PreToolUse', permissionDecision: 'ask' } });

function endOf(result: Result, unauthorized: boolean): PromptEnd {
  if (result.subtype === 'error_max_budget_usd') return 'spent';
  if (result.terminal_reason?.startsWith('aborted')) return { outcome: 'stopped' };
  if (!result.is_error) return { outcome: result.stop_reason === 'max_tokens' ? 'cut-off' : 'done' };
  const why = result.errors?.join('\n') || result.result || result.subtype;
  return { outcome: 'failed', error: `Claude Code: ${why}${unauthorized ? `\n${LOG_IN}` : ''}` };
}

async function answerQuestions(listener: Listener, input: ToolInput, asking: Asking): Promise<ToolInput | undefined> {
  const answers: Record<string, string> = {};
  for (const { question, options } of input.questions as { question: string; options: { label: string }[] }[]) {
    const { text } = await listener.ask({ kind: 'question', question, options: options.map(({ label }) => label) }, asking);
    if (!text) return undefined;
    answers[question] = text;
  }
  return { ...input, answers };
}

type CanUseTool = (name: string, input: ToolInput, call: { signal: AbortSignal; toolUseID: string }) => Promise<object>;

function gate(ctx: AgentContext, listener: Listener): CanUseTool {
  return async (name, given, { signal, toolUseID }) => {
    const input = settled(ctx, name, given);
    const asking = { call: toolUseID, signal };
    // This can come before the message that holds the call.
    listener.call(toolUseID, shownName(name), input);
    const refused = await listener.permit(await accessesOf(ctx, name, input), asking);
    const updatedInput = name === 'AskUserQuestion' ? await answerQuestions(listener, input, asking) : input;
    if (refused || !updatedInput) return { behavior: 'deny', message: refused ?? 'There is no answer. Decide for yourself.' };
    return { behavior: 'allow', updatedInput };
  };
}

function confinement({ rights, settings, conversation }: AgentContext): object {
  return {
    permissionMode: 'default',
    hooks: { PreToolUse: [{ hooks: [alwaysAsk] }] },
    // A project's settings hold hooks, which would run outside the gate.
    settingSources: ['user'],
    tools: rights.preset === 'read-only' ? READ_ONLY_TOOLS : undefined,
    disallowedTools: UNFIT_TOOLS,
    // Otherwise `@path` in a brief would read a file past the gate.
    verbatimPrompts: true,
    maxBudgetUsd: Math.max(LEAST_BUDGET, settings.limits.cost - conversation.state.budget.cost),
  };
}

class ClaudeCode implements Session {
  readonly steers = true;
  readonly #pending = new Map<string, Deferred<PromptEnd>>();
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

  prompt(content: string): Promise<PromptEnd> {
    const [uuid, end] = [randomUUID(), deferred<PromptEnd>()];
    this.#pending.set(uuid, end);
    this.prompts.write({ type: 'user', uuid, message: { role: 'user', content }, parent_tool_use_id: null });
    return end.promise;
  }

  cancel(): Promise<unknown> {
    return this.query.interrupt();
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
      this.#pending.get(uuid)?.resolve(end);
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
    ...confinement(ctx),
    ...(resume ? { resume: resume.id } : { sessionId: bookmark.id }),
    cwd: launch.cwd,
    env: { ...launch.env, ...ENV },
    model: ctx.agent.model,
    additionalDirectories: ctx.rights.roots.slice(1),
    systemPrompt: { type: 'preset', preset: 'claude_code' },
    includePartialMessages: true,
    canUseTool: gate(ctx, listener),
    pathToClaudeCodeExecutable: launch.command,
    spawnClaudeCodeProcess: spawnOn(wire, launch),
  };
  const query = sdk.query({ prompt: prompts, options });
  const session = new ClaudeCode(link, query, prompts, bookmark);
  await query.initializationResult();
  listener.bookmark(bookmark);
  return session;
};
