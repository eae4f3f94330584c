import type { Conversation } from '../../core/conversation';
import { rightsOf } from '../../core/policy';
import type { Event, EventOf } from '../../protocol/events';
import type { AgentState } from '../../protocol/state';
import { lineage } from '../../protocol/tree';
import { runKey } from '../../protocol/view/cards';
import type { ChatView, ModelView } from '../../protocol/view/chat';
import { itemsOf } from '../../protocol/view/items';
import { agentRow, group, isAtWork } from '../../protocol/view/rows';
import type { Source } from '../../protocol/view/source';
import { Pager } from './pager';

const DEMO_MODEL = 'scripted-demo';
const MOST_SHOWN_REQUESTS = 20;
/** Text that is not on screen changes only a row's "thinking" or "writing". */
const OFF_SCREEN_MS = 500;

/** Draws the chat's view of one conversation, and says when it has changed. */
export class Presenter {
  readonly open = new Set<string>();
  readonly dispose: () => void;
  pager: Pager;
  #reveal: ChatView['reveal'];
  /** The events that the last view needed, since the next one needs much the same. */
  #recent = new Map<number, Event>();

  constructor(
    readonly conversation: Conversation,
    changed: (delayMs?: number) => void,
  ) {
    this.pager = new Pager(conversation.log, conversation.lead);
    this.dispose = conversation.subscribe((event) => {
      const shown = 'agent' in event && event.agent === this.agent.id;
      if (shown && 'seq' in event) this.pager.apply(event);
      changed(!shown && (event.type === 'delta' || event.type === 'tool-output') ? OFF_SCREEN_MS : undefined);
    });
  }

  get agent(): AgentState {
    return this.pager.agent;
  }

  /** With a `call`, the page scrolls to that workflow's or ralph loop's card. */
  show(agent: string, call?: number): void {
    if (agent !== this.agent.id) this.pager = new Pager(this.conversation.log, this.conversation.agent(agent));
    const isRun = call !== undefined && this.conversation.state.runs.get(call)?.agent === agent;
    if (isRun) this.pager.reach(call);
    this.#reveal = isRun ? { item: runKey(call), request: performance.now() } : undefined;
  }

  /** `modelReady` is passed in because finding it out takes a look at the secret store. */
  view(modelReady: boolean): ChatView {
    const { conversation, agent, pager } = this;
    const { state, harness, log } = conversation;
    const source = this.#source();
    const native = harness.isNative(agent);
    return {
      key: `${conversation.id}/${agent.id}`,
      agent: agentRow(source, agent),
      ancestors: lineage(state, agent)
        .slice(1)
        .reverse()
        .map(({ id, label }) => ({ key: id, label })),
      native,
      items: itemsOf(source, agent, pager),
      reveal: this.#reveal,
      earlier: pager.from > 0,
      later: pager.to !== Infinity,
      requests: [...state.requests.values()]
        .slice(0, MOST_SHOWN_REQUESTS)
        .map(({ seq, agent, ask }) => ({ key: seq, agent, label: conversation.agent(agent).label, ask })),
      waiting: state.requests.size,
      background: this.#background(source),
      resume: state.cutShort || log.suspended ? { reason: log.suspended?.message } : undefined,
      model: native ? this.#model(modelReady) : { name: agent.model, exists: true, ready: true, demo: false, images: false },
      preset: rightsOf(conversation, agent).preset,
      trusted: harness.host.trusted,
      hasFolder: harness.host.roots.length > 0,
      contextTokens: agent.contextTokens,
      spent: { ...state.spent },
    };
  }

  #source(): Source {
    const { conversation, open } = this;
    const known = this.#recent;
    const recent = (this.#recent = new Map<number, Event>());
    return {
      state: conversation.state,
      open,
      read: <T extends Event['type']>(seq: number) => {
        const event = recent.get(seq) ?? known.get(seq) ?? conversation.log.read(seq);
        recent.set(seq, event);
        return event as EventOf<T>;
      },
      activity: (agent) => conversation.activity(agent),
      tail: (call) => conversation.jobs.tail(call),
      canMove: (call) => conversation.jobs.canMove(call),
    };
  }

  #background(source: Source): ChatView['background'] {
    const { state } = source;
    const agents = [...state.agents.values()].filter((agent) => agent.parent && isAtWork(source, agent));
    const jobs = [...state.jobs.values()].filter(({ status, holds }) => status === 'running' && !holds);
    const detail = this.open.has('background')
      ? { agents: group(source, 'background/', agents), jobs: jobs.map(({ job, label }) => ({ key: job, label })) }
      : undefined;
    return { agents: agents.length, jobs: jobs.length, detail };
  }

  #model(ready: boolean): ModelView {
    const { harness } = this.conversation;
    const model = harness.findModel(this.agent.model);
    const effort = [this.agent.effort, harness.settings.effort].find((each) => each && model?.efforts?.includes(each));
    return {
      name: model?.name ?? (this.agent.model || harness.settings.model),
      exists: model !== undefined,
      ready,
      demo: model?.name === DEMO_MODEL,
      images: model?.images ?? false,
      effort: model?.efforts?.length ? (effort ?? '') : undefined,
      contextWindow: model?.contextWindow,
    };
  }
}
