import type { ToolContext } from '../../../core/tool';
import { frame } from '../../../protocol/context';
import type { Event } from '../../../protocol/events';
import { clip } from '../../../protocol/text';

const MOST_CHARS = 4000;
const MOST_KEPT = 20;

/** What the user has typed since the loop began: to the agent that runs it, to any round, or when asked whether to go on. */
export class Corrections {
  readonly #found: { seq: number; text: string }[] = [];
  #readTo: number;

  constructor(private readonly ctx: ToolContext) {
    this.#readTo = ctx.call;
  }

  list(): string[] {
    const { conversation, agent, call } = this.ctx;
    const { state, log } = conversation;
    for (const id of [agent.id, ...(state.started.get(call) ?? [])]) {
      const { events } = conversation.agent(id);
      for (const seq of events.slice(events.findLastIndex((each) => each <= this.#readTo) + 1)) {
        const text = this.#typedIn(log.read(seq));
        if (text) this.#found.push({ seq, text: clip(text, MOST_CHARS) });
      }
    }
    this.#readTo = state.seq;
    return this.#found
      .sort((a, b) => a.seq - b.seq)
      .slice(-MOST_KEPT)
      .map(({ text }) => text);
  }

  #typedIn(event: Event): string | undefined {
    if (event.type === 'message' && event.kind === 'user') return frame(event);
    const isOurs = event.type === 'progress' && event.call === this.ctx.call;
    return isOurs && event.update.kind === 'round' ? event.update.extended?.advice : undefined;
  }
}
