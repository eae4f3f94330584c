import { abortable, onAbort } from '../../../core/abort';
import { budgetPause } from '../../../core/budget';
import type { Conversation } from '../../../core/conversation';
import type { Turn, TurnEnd } from '../../../core/provider';
import { frame } from '../../../protocol/context';
import { narrowest, type Preset } from '../../../protocol/presets';
import type { AgentState } from '../../../protocol/state';
import { formatDuration } from '../../../protocol/text';
import { lineage } from '../../../protocol/tree';
import { type Lookout, lookOut } from '../../../system/sandbox/openings';
import type { Bookmark, PromptEnd } from './adapter';
import type { Backend } from './backend';
import { Connection, SilentError } from './connection';
import { launchOf } from './launch';
import { recap, unread } from './recap';
import { BOOKMARK, Reporter } from './reporter';
import { Wire } from './wire';

/** A backend retries by itself and may think in silence, so it gets this many times `stallSeconds`. */
const STALLS = 5;
/** The record of how far into the log the backend's session has read. It is 0 for a new session. */
const READ = 'read';
const GO_ON = frame({
  kind: 'context',
  text: 'Shoal paused you, for its budget or a change of rights. Check what is already done, and finish the task.',
});

interface Running {
  connection: Connection;
  preset: Preset;
  /** What it was started with, which only a new process can change. */
  terms: string;
  lookout?: Lookout;
  unwatch(): void;
}

/** One external agent, across its turns and processes. */
export class Child {
  readonly #reporter = new Reporter();
  #running?: Running;
  #closed: Promise<unknown> = Promise.resolve();
  /** Set during a turn. Aborting it breaks off the backend's work, which the same turn then takes up again. */
  #attempt?: AbortController;

  constructor(
    private readonly backend: Backend,
    readonly conversation: Conversation,
    private readonly agent: AgentState,
    /** Runs a handshake when the machine has room for it. */
    private readonly queue: <T>(handshake: () => Promise<T>) => Promise<T>,
  ) {}

  get resumable(): boolean {
    return this.agent.records.has(BOOKMARK);
  }

  get hasProcess(): boolean {
    return this.#running !== undefined;
  }

  async turn(turn: Turn): Promise<TurnEnd> {
    for (let preface = ''; ; preface = GO_ON) {
      const end = await this.#try(turn, preface);
      if (end) return end;
      turn.signal.throwIfAborted();
      for (let pause; (pause = budgetPause(turn, 'request'));) await pause;
    }
  }

  /** Resolves when its process and all that it started are gone. */
  async release(): Promise<void> {
    const running = this.#running;
    this.#running = undefined;
    running?.unwatch();
    if (running) this.#closed = running.connection.close().finally(() => running.lookout?.end());
    await this.#closed;
  }

  get #read(): number {
    return Number(this.agent.records.get(READ) ?? 0);
  }

  /** Undefined when the work was broken off. */
  async #try(turn: Turn, preface: string): Promise<TurnEnd | undefined> {
    const attempt = (this.#attempt = new AbortController());
    const signal = AbortSignal.any([turn.signal, attempt.signal]);
    const onResult = (): void => {
      void this.#running?.lookout?.look();
      // After a result comes a model request. The loop in `turn` joins the pause.
      const pause = signal.aborted ? undefined : budgetPause(turn, 'request');
      if (pause) attempt.abort(void pause.catch(() => undefined));
    };
    this.#reporter.listen({ turn, signal, onResult });
    try {
      await this.#connect(turn);
      const memory = this.#read > 0 ? unread(turn, this.#read) : recap(turn);
      const text = [memory, preface, turn.take()].filter(Boolean).join('\n\n');
      const end = await this.#converse(turn, text, signal);
      await this.#running?.lookout?.look();
      const dead = !this.#running?.connection.usable;
      // A new process reads what the user has put right since, such as a login.
      if (dead || end === 'spent' || (end?.outcome === 'failed' && this.resumable) || this.#mustEnd()) await this.release();
      return end === 'spent' ? undefined : end;
    } catch (error) {
      await this.release();
      throw error;
    } finally {
      attempt.abort();
      this.#attempt = undefined;
      this.#reporter.listen(undefined);
    }
  }

  /** Sends the text, and later messages too if the backend takes them, and waits for all of it. */
  async #converse(turn: Turn, text: string, signal: AbortSignal): Promise<PromptEnd | undefined> {
    const connection = this.#running?.connection;
    if (!connection) throw new Error(`${this.backend.title} was switched off.`);
    const prompts: Promise<PromptEnd>[] = [];
    let over = false;
    const send = (message: string): void => {
      const { state, log } = this.conversation;
      const { seq } = state;
      const onRead = (): void => {
        if (!over && !log.suspended && seq > this.#read) turn.record(READ, seq);
      };
      const prompt = connection.prompt(message, onRead);
      prompts.push(prompt);
      // A backend that gives no receipt has read what it has answered.
      prompt.then((end) => end !== 'spent' && end.outcome === 'done' && onRead()).catch(() => undefined);
    };
    send(text);
    turn.onMessage(() =>
      // Whoever logged the message has not returned yet.
      queueMicrotask(() => {
        const message = connection.steers && !over && !signal.aborted && turn.take();
        if (message) send(message);
      }),
    );
    const watchdog = setInterval(() => this.#checkSilence(turn, connection.wire), 1000);
    try {
      let end: PromptEnd | undefined;
      for (const prompt of prompts) end = await abortable(prompt, signal);
      return end;
    } catch (error) {
      if (!signal.aborted) throw error;
      // When Shoal itself is closing, the work is left as it is, to be resumed.
      if (!this.conversation.log.suspended) await connection.cancel();
      return undefined;
    } finally {
      over = true;
      clearInterval(watchdog);
    }
  }

  #checkSilence(turn: Turn, wire: Wire): void {
    if (this.#reporter.waiting) wire.heardAt = Date.now();
    const [silence, stall] = [Date.now() - wire.heardAt, turn.settings.stallSeconds * 1000];
    if (silence > stall) this.#reporter.note('stalled');
    if (silence > STALLS * stall) wire.fail(`has said nothing for ${formatDuration(silence)}`);
  }

  /** Makes sure that it has a process on today's terms. */
  async #connect(turn: Turn): Promise<void> {
    const { backend, agent } = this;
    const { preset, cwd } = turn.rights;
    if (agent.unconfined && preset === 'read-only') throw new Error('Shoal cannot confine it, and the rights are now read-only.');
    const terms = JSON.stringify([preset, cwd, agent.model, backend.program(turn.settings)]);
    if (this.#running?.terms === terms && this.#running.connection.usable) return;
    await this.release();

    await backend.admit?.(turn);
    turn.note('starting');
    let resume = agent.records.get(BOOKMARK) as Bookmark | undefined;
    const lookout = backend.sandboxed && preset !== 'full' ? await lookOut(turn) : undefined;
    const connection = await this.#open(turn, resume)
      .catch((error: unknown) => {
        if (!resume || turn.signal.aborted || error instanceof SilentError) throw error;
        return this.#open(turn, (resume = undefined));
      })
      .catch(async (error: unknown) => {
        await lookout?.end();
        throw error;
      });
    this.#running = { connection, preset, terms, lookout, unwatch: this.#watch(connection.wire) };
    turn.note(undefined);
    if (!resume && this.#read > 0) turn.record(READ, 0);
    turn.signal.throwIfAborted();
    // The user may have changed it during the handshake.
    if (turn.rights.preset !== preset) await this.#connect(turn);
  }

  async #open(turn: Turn, resume: Bookmark | undefined): Promise<Connection> {
    const { backend } = this;
    const [adapter, launch] = await Promise.all([backend.load(), launchOf(backend, turn)]);
    const link = { wire: new Wire(backend.title, backend.advice), listener: this.#reporter, resume };
    let begun = false;
    const opening = this.queue(() => {
      turn.signal.throwIfAborted();
      begun = true;
      return Connection.open(() => adapter(turn, launch, link), link, turn.signal);
    });
    // A stop need not wait in the queue, but it waits for a process to be gone.
    return abortable(opening, turn.signal).catch((error: unknown) => (begun ? opening : Promise.reject(error as Error)));
  }

  /** Its process, with whatever that runs in the background, must not go on. */
  #mustEnd(): boolean {
    const { conversation, agent } = this;
    const given = this.#running?.preset ?? 'read-only';
    const narrowed = narrowest(given, conversation.contextOf(agent.id).rights.preset) !== given;
    return narrowed || conversation.log.suspended !== undefined || agent.halt?.scope === 'subtree';
  }

  #watch(wire: Wire): () => void {
    const { conversation, agent } = this;
    const check = (): void => {
      if (this.#mustEnd()) void (this.#attempt ? this.#attempt.abort() : this.release());
    };
    const undos = [
      conversation.harness.onSettings(check),
      onAbort(wire.signal, () => void (this.#attempt ?? this.release())),
      conversation.subscribe((event) => {
        if (event.type === 'preset' || event.type === 'suspended') check();
        if (event.type !== 'stop' || event.scope !== 'subtree' || this.#attempt) return;
        // An idle agent gets no stop of its own.
        if (lineage(conversation.state, agent).some(({ id }) => id === event.agent)) void this.release();
      }),
    ];
    return () => undos.forEach((undo) => undo());
  }
}
