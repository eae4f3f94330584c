// Folds a stretch of one agent's events into what its transcript lists. Long texts stay in the log until they are opened.
import { isSpoken } from '../context';
import type { Details, Event, EventOf, Outcome } from '../events';
import { oneLine } from '../text';
import { callSubject } from '../tree';

export type Read = <T extends Event['type'] = Event['type']>(seq: number) => EventOf<T>;

export interface CallEntry {
  kind: 'call';
  seq: number;
  /** Children of calls with the same batch share a card. */
  batch: number;
  name: string;
  subject: string;
  result?: { seq: number; error?: string; refused: boolean; details?: Details };
}

export type Entry =
  | CallEntry
  | { kind: 'message'; seq: number; message: number; startsTurn: boolean }
  | { kind: 'notices'; seq: number; messages: number[]; results: number; first: string; child?: string }
  | { kind: 'thought'; seq: number; key: string; ms?: number }
  | { kind: 'text'; seq: number; key: string; text: string }
  | { kind: 'compacted'; seq: number; summarised: boolean }
  | { kind: 'ending'; seq: number; outcome: Outcome; error?: string }
  | { kind: 'ended'; seq: number };

export class Transcript {
  readonly entries: Entry[] = [];
  /** The event after which text is being written. It names that text, so the text keeps its place on screen once it is logged. */
  anchor = 0;
  #batch = 0;
  #stopped = false;
  readonly #calls = new Map<number, CallEntry>();

  constructor(
    private readonly read: Read,
    private readonly cwd: string | undefined,
  ) {}

  apply(event: Event): void {
    const { seq } = event;
    switch (event.type) {
      case 'turn':
      case 'step':
        this.#stopped = false;
        this.anchor = this.#batch = seq;
        return;
      case 'delivered':
        this.anchor = seq;
        return this.#deliver(event);
      case 'output':
        return this.#output(event);
      case 'result':
        return this.#result(event);
      case 'compacted':
        this.entries.push({ kind: 'compacted', seq, summarised: event.summary !== undefined });
        return;
      case 'turn-end':
        this.#stopped = event.outcome !== 'done';
        if (this.#stopped) this.entries.push({ kind: 'ending', seq, outcome: event.outcome, error: event.error });
        return;
      case 'ended':
        // An agent that only waited for its children is stopped outside any turn.
        if (event.outcome !== 'done' && !this.#stopped) {
          this.entries.push({ kind: 'ending', seq, outcome: event.outcome, error: event.error });
        }
        this.entries.push({ kind: 'ended', seq });
    }
  }

  /** A message is listed where the agent read it, which for a busy agent is later than where it was sent. */
  #deliver({ seq, messages }: EventOf<'delivered'>): void {
    const mail = messages.map((message) => this.read<'message'>(message));
    const notices = mail.filter(({ kind, from }) => kind === 'notice' || (kind === 'context' && from));
    const results = notices.filter(({ kind }) => kind === 'notice');
    const first = results[0] ?? notices[0];
    if (first) {
      this.entries.push({
        kind: 'notices',
        seq,
        messages: notices.map((each) => each.seq),
        results: results.length,
        first: firstLine(first.text),
        child: results[0]?.from,
      });
    }
    for (const message of mail.filter(isSpoken)) {
      this.entries.push({ kind: 'message', seq, message: message.seq, startsTurn: message.kind === 'user' });
    }
  }

  #output({ seq, reasoning, thoughtMs, text, call }: EventOf<'output'>): void {
    if (reasoning) this.entries.push({ kind: 'thought', seq, key: `r${this.anchor}`, ms: thoughtMs });
    if (text?.trim()) this.entries.push({ kind: 'text', seq, key: `t${this.anchor}`, text });
    this.anchor = seq;
    if (!call) return;
    const entry: CallEntry = {
      kind: 'call',
      seq,
      batch: this.#batch,
      name: oneLine(call.name, 64),
      subject: callSubject(call, this.cwd),
    };
    this.#calls.set(seq, entry);
    this.entries.push(entry);
  }

  #result({ seq, call, text, error, refused, details }: EventOf<'result'>): void {
    const entry = this.#calls.get(call);
    this.#calls.delete(call);
    if (entry) entry.result = { seq, error: error ? firstLine(text) : undefined, refused: refused !== undefined, details };
  }
}

export function firstLine(text: string): string {
  return oneLine(text.replace(/^Error: /, '').split('\n', 1)[0] ?? '', 300);
}

const PAGE_ENTRIES = 40;
/** An external agent has no steps, so its page has to end somewhere inside a turn. */
const MOST_PAGE_ENTRIES = 300;

/** The index in `history` one page away from `index`. A page begins at a step or a delivery, so that no card is split. */
export function turnPage(history: number[], index: number, direction: 1 | -1, read: Read): number {
  let entries = 0;
  for (let k = index + direction; ; k += direction) {
    const seq = history[k];
    if (seq === undefined) return direction < 0 ? 0 : history.length;
    const { type } = read(seq);
    if (type === 'output' || type === 'delivered') entries++;
    if (entries >= (type === 'step' || type === 'delivered' ? PAGE_ENTRIES : MOST_PAGE_ENTRIES)) return k;
  }
}
