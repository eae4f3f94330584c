import { CallContext } from '../../../core/agent-context';
import { type Access, type Approval, Refusal } from '../../../core/policy';
import type { Turn } from '../../../core/provider';
import type { AgentContext } from '../../../core/tool';
import type { Answer, Ask, Usage } from '../../../protocol/events';
import { messageOf } from '../../../protocol/text';
import type { Asking, Bookmark, CallResult, Listener } from './adapter';

export const BOOKMARK = 'session';
const NO_TURN = 'The turn is over.';

interface Audience {
  turn: Turn;
  /** Withdraws the requests that are open. */
  signal: AbortSignal;
  onResult(): void;
}

/** Tells the current turn what a backend does. Between turns, and once the log is closed, nothing is heard or allowed. */
export class Reporter implements Listener {
  readonly #calls = new Map<string, number>();
  readonly #refused = new Map<string, string>();
  #audience?: Audience;
  #message?: string;
  /** The turn whose text so far is not followed by a call. */
  #wrote?: Turn;
  /** The work was broken off and taken up again, so the next text is a new message. */
  #broken = false;

  listen(audience: Audience | undefined): void {
    this.#audience = audience;
    this.#calls.clear();
    this.#refused.clear();
    this.#broken = true;
  }

  /** A call is running or the user is being asked, so silence means nothing. */
  get waiting(): boolean {
    return this.#calls.size > 0 || (this.#audience?.turn.agent.asking ?? 0) > 0;
  }

  write(channel: 'text' | 'reasoning', delta: string, message = this.#message): void {
    if (!delta) return;
    this.#tell((turn) => {
      turn.note(undefined);
      if (channel === 'text' && this.#wrote === turn && (this.#broken || message !== this.#message)) {
        turn.write('text', '\n\n');
        turn.newMessage();
      }
      turn.write(channel, delta);
    });
    if (channel !== 'text') return;
    this.#message = message;
    this.#wrote = this.#audience?.turn;
    this.#broken = false;
  }

  discard(): void {
    this.#tell((turn) => turn.discard());
  }

  note(text: string | undefined): void {
    this.#tell((turn) => turn.note(text));
  }

  call(id: string, name: string, input: unknown): void {
    this.#wrote = undefined;
    this.note(undefined);
    if (!this.#calls.has(id)) this.#tell((turn) => this.#calls.set(id, turn.call(name, input)));
  }

  output(id: string, text: string): void {
    const call = this.#calls.get(id);
    if (call !== undefined) this.#tell((turn) => turn.callOutput(call, text));
  }

  result(id: string, result: CallResult): void {
    const [call, refused] = [this.#calls.get(id), this.#refused.get(id) ?? result.refused];
    if (call === undefined) return;
    this.#calls.delete(id);
    this.#tell((turn) => turn.result(call, refused ? { text: result.text || 'Refused.', error: true, refused } : result));
    this.#audience?.onResult();
  }

  usage(usage: Usage, cost?: number): void {
    // A count that is no number would make the log unreadable.
    const sound = (count: number): number => (Number.isFinite(count) && count > 0 ? count : 0);
    const counts = { input: sound(usage.input), cached: sound(usage.cached), output: sound(usage.output) };
    this.#tell((turn) => turn.usage(counts, cost === undefined ? undefined : sound(cost)));
  }

  bookmark(bookmark: Bookmark): void {
    this.#tell((turn) => turn.record(BOOKMARK, bookmark));
  }

  permit(accesses: Access[], asking: Asking): Promise<string | undefined> {
    return this.#judge(asking, async (ctx) => {
      for (const access of accesses) await ctx.permit(access);
    });
  }

  approve(approval: Omit<Approval, 'kind'>, asking: Asking): Promise<string | undefined> {
    return this.#judge(asking, async (ctx) => {
      if (ctx.rights.preset === 'full') return;
      if (ctx.rights.preset === 'read-only') throw new Refusal('The rights here are read-only.', approval.detail);
      const grant = { key: JSON.stringify([approval.title, approval.detail]), label: approval.detail };
      const { decision, text } = await ctx.ask(ownGrant(ctx, { kind: 'approval', grant, ...approval }));
      if (decision === 'unattended')
        throw new Refusal('Nobody is there to approve this. The setting permissions=full allows it.', approval.detail);
      if (decision === 'deny' || decision === 'withdrawn')
        throw new Refusal(`The user refused${text ? `: ${text}` : '.'}`, approval.detail);
    });
  }

  async ask(ask: Ask, asking: Asking): Promise<Answer> {
    const ctx = this.#context(asking);
    return (await ctx?.ask(ownGrant(ctx, ask)).catch(() => undefined)) ?? { decision: 'withdrawn' };
  }

  async #judge(asking: Asking, judge: (ctx: AgentContext) => Promise<void>): Promise<string | undefined> {
    const ctx = this.#context(asking);
    if (!ctx || ctx.signal.aborted) return NO_TURN;
    try {
      await judge(ctx);
      return undefined;
    } catch (error) {
      if (asking.call !== undefined && error instanceof Refusal) this.#refused.set(asking.call, error.subject);
      return messageOf(error);
    }
  }

  #context(asking: Asking): AgentContext | undefined {
    if (!this.#audience) return undefined;
    const { conversation, agent } = this.#audience.turn;
    const signal = AbortSignal.any([this.#audience.signal, asking.signal ?? []].flat());
    const call = this.#calls.get(asking.call ?? '');
    return call === undefined
      ? conversation.contextOf(agent.id, signal)
      : new CallContext(conversation, agent, signal, call, undefined);
  }

  #tell(action: (turn: Turn) => void): void {
    const turn = this.#audience?.turn;
    if (turn && !turn.conversation.log.suspended) action(turn);
  }
}

/** What a backend words itself can be granted only to that backend, and never saved. */
function ownGrant({ agent }: AgentContext, ask: Ask): Ask {
  if (ask.kind !== 'approval') return ask;
  return { ...ask, rule: undefined, grant: ask.grant && { ...ask.grant, key: `backend:${agent.provider}:${ask.grant.key}` } };
}
