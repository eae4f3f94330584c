import { availableParallelism } from 'node:os';
import pLimit from 'p-limit';
import type { Turn, TurnEnd } from '../../../core/provider';
import type { AgentState } from '../../../protocol/state';
import type { Backend } from './backend';
import { Child } from './child';

const IDLE_MS = 60_000;
/** A session that cannot be resumed is replaced by a recap, which is a loss. */
const IDLE_WITHOUT_RESUME_MS = 30 * 60_000;
/** Each takes 130 to 600 MB. */
const MOST_IDLE = 4;

/** The children of one backend, and how long an idle one keeps its process. */
export class Children {
  readonly #all = new Map<AgentState, Child>();
  /** Oldest first. */
  readonly #idle = new Map<Child, ReturnType<typeof setTimeout>>();
  /** Programs that all start at once would all miss the deadline of the handshake. */
  readonly #handshakes = pLimit(Math.max(4, availableParallelism()));

  constructor(private readonly backend: Backend) {}

  async turn(turn: Turn): Promise<TurnEnd> {
    const { agent, conversation } = turn;
    const child = this.#all.get(agent) ?? new Child(this.backend, conversation, agent, this.#handshakes);
    this.#all.set(agent, child);
    this.#wake(child);
    try {
      return await child.turn(turn);
    } finally {
      // A worktree is about to be removed.
      if (agent.isolation) await child.release();
      if (child.hasProcess) this.#rest(child, agent);
    }
  }

  /** Ends the processes of one conversation, or of all. */
  async release(conversation?: string): Promise<void> {
    const leaving = [...this.#all].filter(([, child]) => conversation === undefined || child.conversation.id === conversation);
    for (const [agent] of leaving) this.#all.delete(agent);
    await Promise.all(leaving.map(([, child]) => this.#retire(child)));
  }

  #rest(child: Child, agent: AgentState): void {
    // Nobody writes to a child that a call waited for, except at once, to have its answer put right.
    const delay = agent.mode === 'awaited' ? 1000 : child.resumable ? IDLE_MS : IDLE_WITHOUT_RESUME_MS;
    this.#idle.set(child, setTimeout(() => void this.#retire(child), delay).unref());
    const [oldest] = this.#idle.keys();
    if (oldest && this.#idle.size > MOST_IDLE) void this.#retire(oldest);
  }

  #wake(child: Child): void {
    clearTimeout(this.#idle.get(child));
    this.#idle.delete(child);
  }

  #retire(child: Child): Promise<void> {
    this.#wake(child);
    return child.release();
  }
}
