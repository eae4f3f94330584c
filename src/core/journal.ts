// What workflow and ralph share: many children of one call, found again after a crash. The log itself is the journal.
import type { Ended } from '../protocol/events';
import { hasFailed } from '../protocol/outcomes';
import type { AgentState } from '../protocol/state';
import { onAbort, Stopped } from './abort';
import { describeEvidence } from './results';
import type { ChildRequest } from './start';
import type { ToolContext } from './tool';

export interface Finished {
  child: AgentState;
  ended: Ended;
}

export class Journal {
  readonly #closing = new AbortController();
  readonly #unlink: () => void;
  readonly #ctx: ToolContext;
  /** By identity: the children from before a crash that nobody has claimed yet, and how many have ever been started. */
  readonly #entries = new Map<string, { unclaimed: AgentState[]; started: number }>();
  readonly #superseded = new Set<AgentState>();

  constructor(ctx: ToolContext) {
    this.#unlink = onAbort(ctx.signal, () => this.#closing.abort(ctx.signal.reason));
    this.#ctx = ctx.withSignal(this.#closing.signal);
    for (const child of this.#children()) {
      const entry = this.#entry(child.key?.replace(/#\d+$/, '') ?? '');
      const ended = this.endOf(child);
      entry.started++;
      if (ended && hasFailed(ended)) this.#superseded.add(child);
      else entry.unclaimed.push(child);
    }
  }

  /** A child of this identity from before a crash, finished or not. One that had failed is never handed out. */
  claim(identity: string): AgentState | undefined {
    return this.#entries.get(identity)?.unclaimed.shift();
  }

  start(identity: string, request: Omit<ChildRequest, 'mode' | 'key'>): Promise<AgentState> {
    return this.#ctx.start({ ...request, mode: 'awaited', key: `${identity}#${this.#entry(identity).started++}` });
  }

  wait(child: AgentState): Promise<Ended> {
    return this.#ctx.wait(child);
  }

  endOf({ firstEnd }: AgentState): Ended | undefined {
    return firstEnd === undefined ? undefined : this.#ctx.conversation.log.read<'ended'>(firstEnd);
  }

  /** Stops the children that still work, and refuses new ones. Returns those that count, and the record of what all did. */
  async close(): Promise<{ finished: Finished[]; record: string }> {
    this.#unlink();
    this.#closing.abort(new Stopped(this.#ctx.agent.id));
    const all = await Promise.all(this.#children().map(async (child) => ({ child, ended: await this.wait(child) })));
    const evidence = all.map(({ ended }) => ended.evidence);
    return {
      finished: all.filter(({ child }) => !this.#superseded.has(child)),
      record: describeEvidence({
        files: [...new Set(evidence.flatMap(({ files }) => files))],
        commands: evidence.flatMap(({ commands }) => commands),
        refusals: evidence.flatMap(({ refusals }) => refusals),
      }),
    };
  }

  #children(): AgentState[] {
    const { conversation, call } = this.#ctx;
    return conversation.state.started.get(call)?.map((id) => conversation.agent(id)) ?? [];
  }

  #entry(identity: string): { unclaimed: AgentState[]; started: number } {
    const entry = this.#entries.get(identity) ?? { unclaimed: [], started: 0 };
    this.#entries.set(identity, entry);
    return entry;
  }
}
