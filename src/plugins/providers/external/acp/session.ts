// The client's side of the Agent Client Protocol.
import { setImmediate as settle } from 'node:timers/promises';
import {
  type AnyMessage,
  client,
  type ClientContext,
  type InitializeResponse,
  type NewSessionRequest,
  PROTOCOL_VERSION,
  RequestError,
  type SessionUpdate,
  type StopReason,
} from '@agentclientprotocol/sdk';
import { onAbort } from '../../../../core/abort';
import type { TurnEnd } from '../../../../core/provider';
import { clip } from '../../../../protocol/text';
import { type Bookmark, type Link, NO_USAGE, type Session } from '../adapter';
import { CLIENT } from '../client';
import { textOf } from '../details';
import { Calls } from './calls';
import { newsOf, type Terms } from './extension';
import { answerForm, answerPermission } from './requests';

const AUTH_REQUIRED = RequestError.authRequired().code;

const WORK = /^(agent_|tool_call)/;

const ENDS: Record<StopReason, TurnEnd> = {
  end_turn: { outcome: 'done' },
  cancelled: { outcome: 'stopped' },
  max_tokens: { outcome: 'cut-off' },
  max_turn_requests: { outcome: 'failed', error: 'It reached its own limit of requests. Send it a message to go on.' },
  refusal: { outcome: 'failed', error: 'It refused the task.' },
};

/** Not yet in the stable protocol. */
interface PromptUsage {
  totalTokens: number;
  outputTokens: number;
  thoughtTokens?: number;
  cachedReadTokens?: number;
}

class Acp implements Session {
  steers = false;
  readonly #agent: ClientContext;
  readonly #calls: Calls;
  #hello?: InitializeResponse;
  #bookmark: Bookmark = { id: '' };
  #resumable = false;
  /** What comes between prompts is a replay, or the tail of a cancelled one. */
  #prompts = 0;
  /** The protocol has no receipt for a prompt, so any sign of work counts as one. */
  #unread: (() => void)[] = [];
  /** It reports its spending request by request, as Shoal does. */
  #metered = false;
  /** The protocol wants open requests answered when their prompt is cancelled. */
  #cancelled = new AbortController();

  constructor(private readonly link: Link) {
    const { wire, listener } = link;
    this.#calls = new Calls(listener);
    const until = (signal: AbortSignal): AbortSignal => AbortSignal.any([signal, this.#cancelled.signal]);
    const readable = new ReadableStream<AnyMessage>({
      start: (controller) =>
        void (wire.onMessage = (message) => 'jsonrpc' in message && controller.enqueue(message as AnyMessage)),
    });
    const writable = new WritableStream<AnyMessage>({ write: (message) => wire.send(message) });
    const connection = client({ name: CLIENT.name })
      .onNotification('session/update', ({ params }) => {
        if (this.#prompts > 0 && params.sessionId === this.#bookmark.id) this.#hear(params.update);
      })
      .onRequest('session/request_permission', ({ params, signal }) =>
        answerPermission(listener, params, () => this.#calls.update(params.toolCall, true), until(signal)),
      )
      .onRequest('elicitation/create', ({ params, signal }) => answerForm(listener, params, until(signal)))
      .connect({ readable, writable });
    onAbort(wire.signal, () => connection.close(wire.signal.reason));
    this.#agent = connection.agent;
  }

  async open(cwd: string, terms: Terms): Promise<void> {
    const { resume, listener } = this.link;
    const hello = { protocolVersion: PROTOCOL_VERSION, clientInfo: CLIENT, clientCapabilities: { elicitation: { form: {} } } };
    this.#hello = await this.#explained(this.#agent.request('initialize', hello));
    const { protocolVersion, agentCapabilities: can } = this.#hello;
    if (protocolVersion !== PROTOCOL_VERSION)
      throw new Error(
        `It speaks version ${protocolVersion} of ACP, and Shoal version ${PROTOCOL_VERSION}. Update the older of the two.`,
      );
    this.steers = this.#metered = newsOf(this.#hello).steers === true;
    const method = can?.sessionCapabilities?.resume ? 'session/resume' : can?.loadSession ? 'session/load' : undefined;
    const session: NewSessionRequest = { cwd, mcpServers: [], _meta: { shoal: terms } };
    if (resume) {
      if (!method) throw new Error('It can no longer resume a session.');
      await this.#explained(this.#agent.request(method, { ...session, sessionId: resume.id }));
    }
    this.#bookmark = resume ?? { id: (await this.#explained(this.#agent.request('session/new', session))).sessionId };
    this.#resumable = method !== undefined;
    if (this.#resumable) listener.bookmark(this.#bookmark);
  }

  async prompt(text: string, onRead: () => void): Promise<TurnEnd> {
    this.#unread.push(onRead);
    if (this.#prompts++ === 0) this.#cancelled = new AbortController();
    try {
      const asking = this.#agent.request('session/prompt', { sessionId: this.#bookmark.id, prompt: [{ type: 'text', text }] });
      const reply = await this.#explained(asking);
      this.#confirm();
      if (!this.#metered) this.#spend((reply as { usage?: PromptUsage | null }).usage);
      return ENDS[reply.stopReason] ?? { outcome: 'failed', error: `It stopped for an unknown reason: ${reply.stopReason}.` };
    } catch (error) {
      this.link.wire.signal.throwIfAborted();
      // A Shoal logs a prompt before anything can fail. Another agent may have turned it down, as for a login.
      if (this.steers) this.#confirm();
      else this.#unread = [];
      return { outcome: 'failed', error: (error as Error).message };
    } finally {
      if (--this.#prompts === 0) this.#calls.clear();
    }
  }

  async cancel(): Promise<void> {
    await this.#agent.notify('session/cancel', { sessionId: this.#bookmark.id });
    this.#cancelled.abort();
  }

  #confirm(): void {
    for (const onRead of this.#unread.splice(0)) onRead();
  }

  #hear(update: SessionUpdate): void {
    if (WORK.test(update.sessionUpdate)) this.#confirm();
    const { listener } = this.link;
    const { spent, discard } = newsOf(update);
    switch (update.sessionUpdate) {
      case 'agent_message_chunk':
        return discard ? listener.discard() : listener.write('text', textOf([update.content]), update.messageId ?? undefined);
      case 'agent_thought_chunk':
        return listener.write('reasoning', textOf([update.content]));
      case 'tool_call':
      case 'tool_call_update':
        return void this.#calls.update(update);
      case 'usage_update':
        if (spent) listener.usage(spent, spent.cost);
        else if (update.cost?.currency === 'USD') this.#charge(update.cost.amount);
    }
  }

  /** `total` is the session's. An agent that does not know its prices says 0. */
  #charge(total: number): void {
    const { listener } = this.link;
    const { id, cost = 0 } = this.#bookmark;
    if (total === cost) return;
    listener.usage(NO_USAGE, total > cost ? total - cost : total);
    this.#bookmark = { id, cost: total };
    if (this.#resumable) listener.bookmark(this.#bookmark);
  }

  /** With no usage at all, this still marks the tree's total as incomplete. */
  #spend(usage: PromptUsage | null | undefined): void {
    const output = (usage?.outputTokens ?? 0) + (usage?.thoughtTokens ?? 0);
    const counts = { input: (usage?.totalTokens ?? 0) - output, cached: usage?.cachedReadTokens ?? 0, output };
    this.link.listener.usage(counts, this.#bookmark.cost ? 0 : undefined);
  }

  async #explained<Reply>(request: Promise<Reply>): Promise<Reply> {
    try {
      return await request;
    } catch (error) {
      if (!(error instanceof RequestError)) throw error;
      const ways = (this.#hello?.authMethods ?? []).map(({ name, description }) => description ?? name).join('; ');
      const data = error.data === undefined || error.data === null ? '' : ` ${clip(JSON.stringify(error.data), 500)}`;
      const advice =
        error.code === AUTH_REQUIRED
          ? `\nLog in to it, or give it a key in the "env" of its setting.${ways && ` It offers: ${ways}`}`
          : '';
      throw new Error(`${error.message}${data}${advice}`, { cause: error });
    } finally {
      // The SDK settles a reply at once, ahead of the updates that came just before it.
      await settle();
    }
  }
}

/** Speaks ACP on the link's wire, which the caller starts. */
export async function openAcp(link: Link, cwd: string, terms: Terms): Promise<Session> {
  const session = new Acp(link);
  await session.open(cwd, terms);
  return session;
}
