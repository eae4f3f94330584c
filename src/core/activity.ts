import type { Draft, ToolCall } from '../protocol/events';
import type { Log } from './log';

/** What an agent is writing and has not logged yet, and what its row says meanwhile. */
export class Activity {
  text = '';
  reasoning = '';
  /** Such as "stalled" or "retrying". */
  note?: string;
  /** When the wait that the note speaks of ends, for a countdown. */
  until?: number;
  #thought?: { from: number; to: number };

  constructor(
    private readonly log: Log,
    private readonly agent: string,
  ) {}

  write(channel: 'text' | 'reasoning', text: string): void {
    if (!text) return;
    this[channel] += text;
    if (channel === 'reasoning') this.#thought = { from: this.#thought?.from ?? Date.now(), to: Date.now() };
    this.log.show({ type: 'delta', agent: this.agent, channel, text });
  }

  setNote(note: string | undefined, until?: number): void {
    if (note === this.note && until === this.until) return;
    this.note = note;
    this.until = until;
    this.log.show({ type: 'activity', agent: this.agent });
  }

  /** Hands over what was written, for the log. */
  flush(call?: ToolCall): Draft<'output'>[] {
    const { agent, text, reasoning } = this;
    const thoughtMs = this.#thought && this.#thought.to - this.#thought.from;
    this.text = this.reasoning = '';
    this.#thought = undefined;
    if (!text && !reasoning && !call) return [];
    return [{ type: 'output', agent, reasoning: reasoning || undefined, thoughtMs, text: text || undefined, call }];
  }

  discard(): void {
    if (this.flush().length > 0) this.log.show({ type: 'activity', agent: this.agent });
  }
}
