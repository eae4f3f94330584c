import { setImmediate as breathe } from 'node:timers/promises';
import type { Draft, Event, EventOf, Live } from '../protocol/events';
import { apply, cutShort } from '../protocol/fold';
import type { AgentState, ConversationState } from '../protocol/state';
import { messageOf } from '../protocol/text';
import { Emitter } from './emitter';
import type { LogFile } from './storage';

const EVENTS_PER_BREATH = 1000;

/** Thrown at work that tries to go on after the conversation was suspended. */
export class Suspended extends Error {}

/** The harness's own word to an agent, which reads it at its next step and is not woken. A `section` survives compaction. */
export function aside(agent: string, text: string, section?: string): Draft<'message'> {
  return { type: 'message', agent, kind: 'context', wake: 'never', section, text };
}

/** Numbers events, writes them, folds them into the state and tells listeners, in that order. */
export class Log {
  /** Why nothing can be written now. A full disk, a reload and a crash all leave the same state, which `resume` takes up. */
  suspended?: Suspended;
  readonly #emitter: Emitter<Event | Live>;
  readonly #untold: (Event | Live)[] = [];
  /** A new conversation stays off the disk until it has a message. */
  #unwritten?: Event[];

  constructor(
    readonly file: LogFile,
    readonly state: ConversationState,
    private readonly vet: (event: Event) => void,
    failed: (error: unknown) => void,
  ) {
    this.#emitter = new Emitter(failed);
    if (state.seq === 0) this.#unwritten = [];
  }

  /** Logs the events, all or none, and returns the number of the first. */
  append(...drafts: Draft[]): number {
    if (this.suspended) throw this.suspended;
    const first = this.state.seq + 1;
    const at = Date.now();
    const events = drafts.map((draft, k): Event => ({ seq: first + k, at, ...draft, more: k < drafts.length - 1 || undefined }));
    events.forEach(this.vet);
    this.#write(events);
    for (const event of events) apply(this.state, event);
    this.#tell(events);
    return first;
  }

  /** Stores a text that an event is about to name, and returns its path. A failure suspends, as that of `append` does. */
  save(text: string): string {
    return this.#store(() => this.file.save(text, 'txt'));
  }

  show(live: Live): void {
    this.#tell([live]);
  }

  /** Listeners hear events in order, once the state includes them. */
  subscribe(listener: (event: Event | Live) => void): () => void {
    return this.#emitter.on(listener);
  }

  read<T extends Event['type'] = Event['type']>(seq: number): EventOf<T> {
    return (this.#unwritten?.[seq - 1] ?? this.file.read(seq)) as EventOf<T>;
  }

  /** Reads these events in turn, and lets other work run between stretches of them. */
  async replay<T extends Event['type'] = Event['type']>(
    seqs: readonly number[],
    visit: (event: EventOf<T>) => void,
  ): Promise<void> {
    for (const [k, seq] of seqs.entries()) {
      visit(this.read<T>(seq));
      if (k % EVENTS_PER_BREATH === EVENTS_PER_BREATH - 1) await breathe();
    }
  }

  /** The numbers of an agent's own events as of `upTo`, without those that it has been made to forget. */
  history(agent: AgentState, upTo = Infinity): number[] {
    const rewinds = agent.rewinds.filter(({ seq }) => seq <= upTo);
    return agent.events.filter((seq) => seq <= upTo && !rewinds.some((rewind) => seq >= rewind.to && seq < rewind.seq));
  }

  events(agent: AgentState): Event[] {
    return this.history(agent).map((seq) => this.read(seq));
  }

  sync(): void {
    const { id, title, cwd, updatedAt } = this.state;
    if (!this.#unwritten) this.file.sync({ id, title, cwd, updatedAt });
  }

  suspend(reason: string): Suspended {
    if (this.suspended) return this.suspended;
    this.suspended = new Suspended(reason);
    cutShort(this.state);
    this.show({ type: 'suspended', reason });
    return this.suspended;
  }

  #write(events: Event[]): void {
    if (this.#unwritten && !events.some(({ type }) => type === 'message' || type === 'turn')) {
      this.#unwritten.push(...events);
      return;
    }
    this.#store(() => this.file.append(this.#unwritten ? [...this.#unwritten, ...events] : events));
    this.#unwritten = undefined;
  }

  #store<T>(write: () => T): T {
    try {
      return write();
    } catch (error) {
      throw this.suspend(`Shoal cannot write to ${this.file.dir}: ${messageOf(error)}. Nothing is lost: fix that, then resume.`);
    }
  }

  /** A listener may log in turn; its events wait for the ones before them. */
  #tell(news: (Event | Live)[]): void {
    const telling = this.#untold.length > 0;
    for (const each of news) this.#untold.push(each);
    if (telling) return;
    for (const each of this.#untold) this.#emitter.emit(each);
    this.#untold.length = 0;
  }
}
