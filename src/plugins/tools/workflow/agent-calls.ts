import { createHash } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';
import pLimit from 'p-limit';
import { abortable, type Deferred, deferred } from '../../../core/abort';
import type { Journal } from '../../../core/journal';
import type { ToolContext } from '../../../core/tool';
import type { Ended } from '../../../protocol/events';
import { messageOf } from '../../../protocol/text';
import { schemaExcess } from '../../../protocol/nesting';
import type { AgentCall, Reply } from './messages';

export const MOST_AGENTS = 1000;
/** Children that each take a process or a checkout. The others cost only requests, which the server's limiter paces. */
const MOST_HEAVY_AT_ONCE = 16;

export function valueOf({ outcome, value, text }: Ended): unknown {
  if (outcome !== 'done') return null;
  return value === undefined ? text : value;
}

/** What the child is asked, and not how it is shown. */
function identityOf({ prompt, schema, model, agent, isolation }: AgentCall): string {
  return createHash('sha256')
    .update(JSON.stringify([prompt, schema, model, agent, isolation]))
    .digest('base64url')
    .slice(0, 22);
}

/** A script's `agent()` calls. Replies come in the order of the log, so a resumed script takes the path that it took before. */
export class AgentCalls {
  readonly #heavy = pLimit(MOST_HEAVY_AT_ONCE);
  readonly #ready: { seq: number; reply: Reply }[] = [];
  #arrival?: Deferred<void>;
  #paced: Promise<void> = Promise.resolve();
  #added = 0;
  #taken = 0;

  constructor(
    private readonly ctx: ToolContext,
    private readonly journal: Journal,
  ) {}

  get answered(): number {
    return this.#taken;
  }

  get unanswered(): number {
    return this.#added - this.#taken;
  }

  add(id: number, call: AgentCall): void {
    if (++this.#added > MOST_AGENTS) throw new Error(`It asked for more than ${MOST_AGENTS} agents. Give each more to do.`);
    const excess = call.schema && schemaExcess(call.schema);
    if (excess) return this.#push(0, { id, refusal: `The schema ${excess}.` });
    const identity = identityOf(call);
    const known = this.journal.claim(identity);
    const settle = (ended: Ended): void => this.#push(ended.seq, { id, value: valueOf(ended), at: ended.at });
    const ended = known && this.journal.endOf(known);
    if (ended) return settle(ended);

    const work = async (): Promise<Ended> => {
      if (known) return this.journal.wait(known);
      // One start in each turn of the event loop, so that a wide fan-out does not stall the editor.
      await (this.#paced = this.#paced.then(() => setImmediate()));
      return this.journal.wait(await this.journal.start(identity, { label: '', ...call }));
    };
    (this.#isHeavy(call) ? this.#heavy(work) : work()).then(settle, (error: unknown) =>
      this.#push(0, { id, refusal: messageOf(error) }),
    );
  }

  async next(): Promise<Reply> {
    if (this.#taken++ === this.#added) throw new Error('It waits for a promise that nothing will settle.');
    for (;;) {
      const first = this.#ready.shift();
      if (first) return first.reply;
      this.#arrival = deferred();
      await abortable(this.#arrival.promise, this.ctx.signal);
    }
  }

  #isHeavy({ agent = 'spawn', isolation }: AgentCall): boolean {
    const { subagents, roles } = this.ctx.conversation.harness;
    const provider = subagents.get(agent);
    return Boolean(isolation ?? (provider ? !provider.capabilities.native : roles.get(agent)?.isolation));
  }

  #push(seq: number, reply: Reply): void {
    this.#ready.splice(this.#ready.findLastIndex((each) => each.seq <= seq) + 1, 0, { seq, reply });
    this.#arrival?.resolve();
  }
}
