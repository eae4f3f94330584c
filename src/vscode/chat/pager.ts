import type { Log } from '../../core/log';
import type { Event } from '../../protocol/events';
import type { AgentState } from '../../protocol/state';
import type { Stretch } from '../../protocol/view/items';
import { type Read, Transcript, turnPage } from '../../protocol/view/transcript';

const MOST_PAGES = 3;
const ENTRIES_BEFORE_TRIM = 120;

/** The few pages of an agent's transcript that are on screen. However long the log is, this stays the same size. */
export class Pager implements Stretch {
  transcript!: Transcript;
  from = 0;
  to = Infinity;
  following = true;
  #loaded = 0;
  /** Events logged together are all in the log before the first of them is heard of. */
  #seen = 0;
  readonly #read: Read = (seq) => this.log.read(seq);

  constructor(
    private readonly log: Log,
    readonly agent: AgentState,
  ) {
    this.turn('latest');
  }

  apply(event: Event): void {
    if (event.seq <= this.#seen) return;
    if (event.type === 'rewound') return this.turn('latest');
    if (event.seq >= this.to) return;
    const full = this.transcript.entries.length > this.#loaded + ENTRIES_BEFORE_TRIM;
    if (!full || (event.type !== 'step' && event.type !== 'output')) return this.transcript.apply(event);
    // What the user is reading stays, and the other end goes.
    if (this.following) this.turn('latest');
    else if (event.type === 'step') this.to = event.seq;
    else this.transcript.apply(event);
  }

  /** Brings an event onto the screen. */
  reach(seq: number): void {
    if (seq >= this.from && seq < this.to) return;
    this.from = seq;
    this.turn('earlier');
  }

  turn(to: 'earlier' | 'later' | 'latest'): void {
    const history = this.log.history(this.agent);
    const indexOf = (seq: number): number => history.findLastIndex((each) => each < seq) + 1;
    const move = (index: number, direction: 1 | -1, pages = 1): number =>
      pages === 0 ? index : move(turnPage(history, index, direction, this.#read), direction, pages - 1);
    let [start, end] = [indexOf(this.from), indexOf(this.to)];
    if (to === 'earlier') {
      start = move(start, -1);
      end = move(start, 1, MOST_PAGES);
    } else {
      end = to === 'later' ? move(end, 1) : history.length;
      start = move(end, -1, to === 'later' ? MOST_PAGES : 1);
    }
    this.from = start === 0 ? 0 : (history[start] ?? 0);
    this.to = history[end] ?? Infinity;
    this.following = to === 'latest';
    this.transcript = new Transcript(this.#read, this.agent.worktree?.cwd ?? this.log.state.cwd);
    for (const seq of history.slice(start, end)) this.transcript.apply(this.log.read(seq));
    this.#loaded = this.transcript.entries.length;
    this.#seen = this.log.state.seq;
  }
}
