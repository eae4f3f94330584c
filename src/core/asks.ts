import type { Answer, Ask, Draft } from '../protocol/events';
import { LEAD } from '../protocol/state';
import { abortable, type Deferred, deferred, sleep } from './abort';
import type { Conversation } from './conversation';
import type { AgentContext } from './tool';

type Pause = Extract<Ask, { kind: 'pause' }>;

interface Waiting {
  over: Promise<unknown>;
  waiters: number;
  withdraw: AbortController;
}

const DRAIN_POLL_MS = 10;

/** The user's inbox: approvals, questions and pauses from every agent. */
export class Asks {
  readonly #waiting = new Map<number, Deferred<Answer>>();
  readonly #pauses = new Map<string, Waiting>();

  constructor(private readonly conversation: Conversation) {}

  async ask(agent: string, ask: Ask, signal: AbortSignal, call?: number): Promise<Answer> {
    const { log, harness, state } = this.conversation;
    signal.throwIfAborted();
    // A sibling may have got the grant while this one's policy was deciding.
    if (ask.kind === 'approval' && ask.grant && state.grants.has(ask.grant.key)) return { decision: 'conversation' };
    if (!harness.host.interactive) return { decision: 'unattended' };
    // A listener may answer before `append` returns.
    const request = state.seq + 1;
    const answered = deferred<Answer>();
    this.#waiting.set(request, answered);
    try {
      log.append({ type: 'asked', agent, call, ask });
      return await abortable(answered.promise, signal);
    } finally {
      this.#waiting.delete(request);
      if (state.requests.has(request)) log.append({ type: 'answered', agent, request, answer: { decision: 'withdrawn' } });
    }
  }

  /** A grant or a rule also answers the other requests that it covers. A request that is gone is ignored. */
  answer(request: number, given: Answer): void {
    const { log, state } = this.conversation;
    const asked = state.requests.get(request);
    if (!asked) return;
    const implied = given.decision === 'allow' && asked.ask.kind === 'approval' && asked.ask.grant?.implied;
    const answer: Answer = implied ? { decision: 'conversation' } : given;
    const cover = (ask: Ask): string | undefined => {
      if (ask.kind !== 'approval') return undefined;
      return answer.decision === 'conversation' ? ask.grant?.key : answer.decision === 'always' ? ask.rule?.key : undefined;
    };
    const key = cover(asked.ask);
    const covered = key === undefined ? [asked] : [...state.requests.values()].filter(({ ask }) => cover(ask) === key);
    const drafts = covered.map(({ agent, seq }): Draft => ({ type: 'answered', agent, request: seq, answer }));
    if (key !== undefined && answer.decision === 'conversation') drafts.push({ type: 'grant', key });
    const goOn = answer.decision !== 'deny';
    if (asked.ask.kind === 'pause' && asked.ask.cause === 'limit' && goOn && answer.decision !== 'withdrawn')
      drafts.push({ type: 'budget' });
    log.append(...drafts);
    if (asked.ask.kind === 'pause' && !goOn) this.conversation.stop();
    for (const { seq } of covered) this.#waiting.get(seq)?.resolve(answer);
  }

  /** Lets paused agents look again at what held them, after something has changed. */
  recheckPauses(): void {
    for (const { seq, ask } of [...this.conversation.state.requests.values()]) {
      if (ask.kind === 'pause') this.answer(seq, { decision: 'withdrawn' });
    }
  }

  isPaused(key: string): boolean {
    return this.#pauses.has(key);
  }

  /** Waits with everyone else who gives this key, behind one request. Without `ask`, it only joins a pause that exists. */
  async pause({ agent, signal }: AgentContext, key: string, ask?: Pause): Promise<void> {
    const pause = this.#pauses.get(key) ?? (ask && this.#begin(key, ask));
    if (!pause) return;
    const activity = this.conversation.activity(agent.id);
    activity?.setNote('paused');
    pause.waiters++;
    try {
      await abortable(pause.over, signal);
    } finally {
      activity?.setNote(undefined);
      if (--pause.waiters === 0) pause.withdraw.abort();
    }
  }

  #begin(key: string, ask: Pause): Waiting {
    const withdraw = new AbortController();
    const { interactive } = this.conversation.harness.host;
    const waiting = interactive ? this.ask(LEAD, ask, withdraw.signal) : this.#suspend(ask, withdraw.signal);
    const forget = (): void => void (this.#pauses.get(key) === pause && this.#pauses.delete(key));
    const pause: Waiting = { over: waiting.finally(forget), waiters: 0, withdraw };
    // At once, or an agent could still join it, and would fail with it.
    withdraw.signal.addEventListener('abort', forget);
    this.#pauses.set(key, pause);
    return pause;
  }

  /** With nobody to ask, a pause suspends the conversation, once what is in flight has finished. */
  async #suspend(ask: Pause, signal: AbortSignal): Promise<never> {
    const { log, state, harness } = this.conversation;
    const request = log.append({ type: 'asked', agent: LEAD, ask });
    const working = (name: string): boolean => ['read', 'write', 'execute'].includes(harness.tools.get(name)?.effect ?? 'none');
    const inFlight = (): boolean =>
      [...state.agents.values()].some(
        ({ streaming, calls }) => streaming !== undefined || [...calls.values()].some((call) => working(call.name)),
      );
    try {
      while (inFlight()) await sleep(DRAIN_POLL_MS, signal);
    } catch (error) {
      this.answer(request, { decision: 'withdrawn' });
      throw error;
    }
    throw log.suspend(ask.message);
  }
}
