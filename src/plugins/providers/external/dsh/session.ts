// DeepSeek Harness, through the wire protocol of its SDK, which has no cancel, approvals or resume.
import { randomUUID } from 'node:crypto';
import { resolve } from 'node:path';
import { type Deferred, deferred } from '../../../../core/abort';
import type { TurnEnd } from '../../../../core/provider';
import type { Details } from '../../../../protocol/events';
import type { Preset } from '../../../../protocol/presets';
import { inputOf } from '../../../../protocol/tree';
import type { Adapter, Link, Session } from '../adapter';
import { changedFile, commandDetails, textOf } from '../details';
import { connectRpc, type Rpc } from '../rpc';
import { startConfined } from './confinement';

const MODES: Record<Preset, string> = { 'read-only': 'read-only', workspace: 'workspace-write', full: 'danger-full-access' };
/** The protocol has no way to ask for dsh's own choice. */
const ROUTE = { provider: 'deepseek-official', model: 'deepseek-v4-flash' };
/** An ending subagent wakes its parent just after both were idle. */
const WAKE_MS = 300;
const LOG_IN = 'Put DEEPSEEK_API_KEY in the setting backends.dsh.env, or save a key in dsh.';

type Input = Partial<Record<'command' | 'file_path' | 'content' | 'old_string' | 'new_string', string>> & {
  run_in_background?: boolean;
};
type Reason = { kind: string; error?: { message: string; code?: string } };
type Block = { toolCallId: string; content: { type: string; text?: string }[]; isError?: boolean };
type Tokens = { inputTokens: number; outputTokens: number; cacheReadTokens?: number; cacheWriteTokens?: number };

type DshEvent =
  | { type: 'sandbox/mode'; data: { mode: string } }
  | { type: 'assistant/chunk'; data: { turn: number; step: number; chunk: { type: string; text: string } } }
  | { type: 'assistant/message'; data: { usage?: Tokens } }
  | { type: 'llm/retry'; data: unknown }
  | { type: 'tool/call'; data: { callId: string; name: string; arguments: string } }
  | { type: 'tool/result'; data: { message: { content: Block[] } } }
  | { type: 'turn/end'; data: { reason: Reason } };

function endOf({ kind, error }: Reason): TurnEnd {
  if (kind === 'completed' || kind === 'max-tokens') return { outcome: kind === 'completed' ? 'done' : 'cut-off' };
  const advice = /AUTH|CREDENTIAL/.test(error?.code ?? '') ? `\n${LOG_IN}` : '';
  return { outcome: 'failed', error: `DeepSeek Harness: ${error?.message ?? `The turn was ${kind}.`}${advice}` };
}

/** dsh adds a line in brackets to the output of a command that did not succeed. */
function exitCodeOf({ run_in_background }: Input, output: string): number | null {
  const code = [...output.matchAll(/^\[exit code: (\d+)\]$/gm)].at(-1)?.[1];
  if (code !== undefined) return Number(code);
  return run_in_background || /^\[(timed out|killed by signal)/m.test(output) ? null : 0;
}

function detailsOf(name: string, input: Input, text: string, cwd: string): Details | undefined {
  const { command, file_path, old_string = '', new_string = input.content } = input;
  if (name === 'bash' && command) return commandDetails(command, exitCodeOf(input, text));
  if ((name !== 'write' && name !== 'edit') || !file_path || new_string === undefined) return undefined;
  return { kind: 'diff', files: [changedFile(resolve(cwd, file_path), old_string, new_string)] };
}

class Dsh implements Session {
  readonly rpc: Rpc;
  readonly #id = randomUUID();
  readonly #calls = new Map<string, { name: string; input: Input }>();
  /** Its own subagents are sessions too, and it is done only when all are idle. */
  readonly #busy = new Set<string>();
  #delegated = false;
  #quiet?: ReturnType<typeof setTimeout>;
  #latest?: TurnEnd;
  #end?: Deferred<TurnEnd>;

  constructor(
    private readonly link: Link,
    private readonly cwd: string,
    private readonly mode: string,
  ) {
    const notifications = {
      'session.event': ({ sessionId, event }: { sessionId: string; event: DshEvent }) => this.#hear(sessionId, event),
      'session.status': ({ sessionId, status }: { sessionId: string; status: string }) => this.#status(sessionId, status),
    };
    this.rpc = connectRpc(link.wire, { notifications });
  }

  async prompt(text: string, onRead: () => void): Promise<TurnEnd> {
    const end = (this.#end = deferred());
    this.#latest = undefined;
    await this.rpc.request('session/prompt', { sessionId: this.#id, contentBlocks: [{ type: 'text', text }] });
    onRead();
    return end.promise;
  }

  leave(): Promise<unknown> {
    return this.rpc.request('shutdown', {});
  }

  #status(session: string, status: string): void {
    clearTimeout(this.#quiet);
    this.#delegated ||= session !== this.#id;
    this.#busy[status === 'idle' ? 'delete' : 'add'](session);
    const latest = this.#latest;
    if (this.#busy.size === 0 && latest)
      this.#quiet = setTimeout(() => this.#end?.resolve(latest), this.#delegated ? WAKE_MS : 0);
  }

  #hear(session: string, { type, data }: DshEvent): void {
    const { listener, wire } = this.link;
    const own = session === this.#id;
    switch (type) {
      case 'sandbox/mode': {
        // A default preset in dsh's own settings outranks the variable.
        const modes = Object.values(MODES);
        if (modes.slice(0, modes.indexOf(this.mode) + 1).includes(data.mode)) return;
        wire.fail(`chose the mode ${data.mode}, wider than ${this.mode}. Remove defaultPreset from its settings.yaml`);
        return void wire.kill(0);
      }
      case 'assistant/chunk':
        if (own && data.chunk.type === 'text-delta') listener.write('text', data.chunk.text, `${data.turn}.${data.step}`);
        if (own && data.chunk.type === 'reasoning-delta') listener.write('reasoning', data.chunk.text);
        return;
      case 'assistant/message': {
        if (!data.usage) return;
        const { inputTokens, outputTokens, cacheReadTokens: cached = 0, cacheWriteTokens = 0 } = data.usage;
        return listener.usage({ input: inputTokens + cached + cacheWriteTokens, cached, output: outputTokens });
      }
      case 'llm/retry':
        if (own) listener.discard();
        return listener.note('retrying');
      case 'tool/call': {
        const call = { name: data.name, input: inputOf({ args: data.arguments }) as Input };
        this.#calls.set(session + data.callId, call);
        return listener.call(session + data.callId, call.name, call.input);
      }
      case 'tool/result':
        return data.message.content.forEach((block) => this.#result(session + block.toolCallId, block));
      case 'turn/end':
        if (own) this.#latest = endOf(data.reason);
    }
  }

  #result(id: string, { content, isError }: Block): void {
    const [call, text] = [this.#calls.get(id), textOf(content)];
    this.#calls.delete(id);
    const details = call && !isError ? detailsOf(call.name, call.input, text, this.cwd) : undefined;
    this.link.listener.result(id, { text, error: isError, details });
  }
}

export const openDsh: Adapter = async (ctx, launch, link) => {
  const { agent, rights } = ctx;
  const mode = MODES[rights.preset];
  const dsh = new Dsh(link, launch.cwd, mode);
  const args = launch.args.includes('--profile') ? launch.args : [...launch.args, '--profile', 'sdk'];
  await startConfined(ctx, { ...launch, args, env: { ...launch.env, DSH_PERMISSION_MODE: mode } }, link.wire);
  await dsh.rpc.request('initialize', { ...ROUTE, cwd: launch.cwd, model: agent.model ?? ROUTE.model });
  return dsh;
};
