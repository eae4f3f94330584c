// Codex, through `codex app-server`.
import { randomUUID } from 'node:crypto';
import { type Deferred, deferred, sleep } from '../../../../core/abort';
import type { TurnEnd } from '../../../../core/provider';
import { messageOf } from '../../../../protocol/text';
import type { Adapter, Link, Session } from '../adapter';
import { CLIENT } from '../client';
import { connectRpc, type Rpc } from '../rpc';
import { confinement } from './confinement';
import { callOf, type Item, resultOf } from './items';
import { Requests } from './requests';

const LEAVE_POLL_MS = 20;
const LOG_IN = 'Run "codex login" in a terminal, or put its key in the setting backends.codex.env.';

interface InThread {
  threadId: string;
}
type Delta = InThread & { itemId: string; delta: string };
type Tokens = Record<'totalTokens' | 'inputTokens' | 'cachedInputTokens' | 'outputTokens', number>;

interface Started {
  thread: { id: string };
  activePermissionProfile?: { id: string } | null;
}

interface CodexTurn {
  id: string;
  status: 'completed' | 'interrupted' | 'failed';
  error: { message: string; codexErrorInfo: unknown } | null;
}

function endOf({ status, error }: CodexTurn): TurnEnd {
  if (status !== 'failed') return { outcome: status === 'completed' ? 'done' : 'stopped' };
  const unauthorized = /"unauthorized"|"httpStatusCode":401/.test(JSON.stringify(error?.codexErrorInfo ?? ''));
  return { outcome: 'failed', error: `Codex: ${error?.message ?? 'The turn failed.'}${unauthorized ? `\n${LOG_IN}` : ''}` };
}

class Codex implements Session {
  readonly steers = true;
  readonly rpc: Rpc;
  threadId = '';
  readonly #gone: AbortSignal;
  readonly #requests: Requests;
  #turn?: { id: Promise<string>; end: Deferred<TurnEnd> };
  /** The threads with a turn that began in this process. A resumed one first repeats its old usage. */
  readonly #active = new Set<string>();
  readonly #totals = new Map<string, number>();
  /** An interrupt drops a message that still waits for a call to end. */
  readonly #unread = new Map<string, () => void>();
  readonly #streamed = new Set<string>();

  constructor({ wire, listener }: Link, cwd: string) {
    this.#gone = wire.signal;
    const requests = (this.#requests = new Requests(listener, cwd));
    // Codex's own subagents have other threads. Their calls are shown and their usage counts, but their text is not the answer.
    const own =
      <Params extends InThread>(handler: (params: Params) => void) =>
      (params: Params): void => {
        if (params.threadId === this.threadId) handler(params);
      };
    const reasoning = own(({ delta }: Delta) => listener.write('reasoning', delta));
    const notifications = {
      'turn/started': ({ threadId }: InThread) => void this.#active.add(threadId),
      'turn/completed': own(({ turn }: InThread & { turn: CodexTurn }) => {
        this.#turn?.end.resolve(endOf(turn));
        this.#turn = undefined;
        this.#streamed.clear();
      }),
      'item/agentMessage/delta': own(({ itemId, delta }: Delta) => {
        this.#streamed.add(itemId);
        listener.write('text', delta, itemId);
      }),
      'item/reasoning/summaryTextDelta': reasoning,
      'item/reasoning/textDelta': reasoning,
      'item/commandExecution/outputDelta': ({ itemId, delta }: Delta) => listener.output(itemId, delta),
      'item/started': ({ item }: { item: Item }) => {
        const call = callOf(item);
        if (!call) return;
        requests.items.set(item.id, item);
        listener.call(item.id, call.name, call.input);
      },
      'item/completed': ({ item, threadId }: InThread & { item: Item }) => {
        if (item.type === 'userMessage') this.#unread.get(item.clientId ?? '')?.();
        if (requests.items.delete(item.id)) listener.result(item.id, resultOf(item));
        if (item.type === 'agentMessage' && threadId === this.threadId && !this.#streamed.has(item.id))
          listener.write('text', item.text, item.id);
      },
      'thread/tokenUsage/updated': ({ threadId, tokenUsage }: InThread & { tokenUsage: Record<'total' | 'last', Tokens> }) => {
        const { total, last } = tokenUsage;
        if (this.#active.has(threadId) && total.totalTokens !== this.#totals.get(threadId))
          listener.usage({ input: last.inputTokens, cached: last.cachedInputTokens, output: last.outputTokens });
        this.#totals.set(threadId, total.totalTokens);
      },
      error: own(({ willRetry }: InThread & { willRetry: boolean }) => {
        if (!willRetry) return;
        listener.discard();
        listener.note('retrying');
      }),
      'serverRequest/resolved': ({ requestId }: { requestId: unknown }) => requests.resolved(requestId),
    };
    this.rpc = connectRpc(wire, { notifications, requests: requests.handlers });
  }

  prompt(text: string, onRead: () => void): Promise<TurnEnd> {
    const id = randomUUID();
    this.#unread.set(id, onRead);
    return this.#send({ input: [{ type: 'text', text }], clientUserMessageId: id }).finally(() => this.#unread.delete(id));
  }

  async #send(message: object): Promise<TurnEnd> {
    const { rpc, threadId } = this;
    for (let running; (running = this.#turn);) {
      const steering = rpc.request('turn/steer', { threadId, expectedTurnId: await running.id, ...message });
      // A turn that is just ending takes nothing more, and the text then starts the next.
      const [steered] = await Promise.allSettled([steering]);
      const end = await running.end.promise;
      if (steered.status === 'fulfilled' || end.outcome !== 'done') return end;
    }
    const id = rpc.request<{ turn: CodexTurn }>('turn/start', { threadId, ...message }).then(({ turn }) => turn.id);
    const { end } = (this.#turn = { id, end: deferred<TurnEnd>() });
    await id.catch((error: unknown) => {
      this.#turn = undefined;
      end.resolve({ outcome: 'failed', error: `Codex: ${messageOf(error)}` });
    });
    return end.promise;
  }

  async cancel(): Promise<void> {
    const { rpc, threadId } = this;
    if (this.#turn) await Promise.allSettled([rpc.request('turn/interrupt', { threadId, turnId: await this.#turn.id })]);
    // An interrupt leaves commands running, and their sandbox's placeholder files in the workspace.
    await rpc.request('thread/backgroundTerminals/clean', { threadId });
  }

  async leave(): Promise<void> {
    await this.cancel();
    // The sandbox removes its placeholders as the command ends, unless Codex has exited by then.
    const running = (): boolean => [...this.#requests.items.values()].some(({ type }) => type === 'commandExecution');
    while (running()) await sleep(LEAVE_POLL_MS, this.#gone);
  }
}

export const openCodex: Adapter = async (ctx, launch, link) => {
  const { cwd } = launch;
  const codex = new Codex(link, cwd);
  const { rpc } = codex;
  link.wire.start({ ...launch, args: [...launch.args, 'app-server'] });
  await rpc.request('initialize', { clientInfo: CLIENT, capabilities: { experimentalApi: true } });
  rpc.notify('initialized');
  const { account, requiresOpenaiAuth } = await rpc.request<{ account: unknown; requiresOpenaiAuth: boolean }>(
    'account/read',
    {},
  );
  if (requiresOpenaiAuth && !account) throw new Error(`Codex is not logged in. ${LOG_IN}`);

  const terms = { ...(await confinement(ctx, cwd)), model: ctx.agent.model };
  const { thread, activePermissionProfile } = await rpc.request<Started>(
    link.resume ? 'thread/resume' : 'thread/start',
    link.resume ? { ...terms, threadId: link.resume.id, excludeTurns: true } : terms,
  );
  // A version that does not know a field ignores it, and would go by its own configuration.
  if (terms.permissions && activePermissionProfile?.id !== terms.permissions)
    throw new Error("Codex did not take Shoal's permission profile, so nothing would confine it. Update Codex.");
  codex.threadId = thread.id;
  link.listener.bookmark({ id: thread.id });
  return codex;
};
