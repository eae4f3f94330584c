// Joins a transcript's entries with the present state: live text, running calls, children and changes.
import type { Change } from '../changes';
import { isSpoken } from '../context';
import { groupBy } from '../group';
import { type AgentState, LEAD } from '../state';
import { clip } from '../text';
import { childrenOf } from '../tree';
import { card, runCard } from './cards';
import { changesOf } from './changes';
import type { Item, MessageItem } from './chat';
import { shownEvidence } from './rows';
import type { Source } from './source';
import { toolItem } from './tools';
import { type CallEntry, type Entry, type Transcript } from './transcript';

const FOLDED_MESSAGE_CHARS = 1500;
const MOST_TEXT_CHARS = 200_000;

/** The stretch of the log that is on screen. */
export interface Stretch {
  transcript: Transcript;
  from: number;
  /** Infinity while it reaches the present. */
  to: number;
}

function messageItem(source: Source, seq: number, queued: boolean): MessageItem {
  const { agent, kind, from, text, attachments = [], images = [] } = source.read<'message'>(seq);
  const key = `m${seq}`;
  const shown = text.slice(0, source.open.has(key) ? MOST_TEXT_CHARS : FOLDED_MESSAGE_CHARS).toWellFormed();
  return {
    kind: 'message',
    key,
    seq,
    role:
      kind === 'user'
        ? kind
        : kind !== 'brief'
          ? 'agent'
          : source.state.agents.get(agent)?.mode === 'detached'
            ? 'task'
            : 'brief',
    from: from === undefined ? undefined : { id: from, label: source.state.agents.get(from)?.label ?? from },
    text: shown,
    omitted: text.length - shown.length,
    attachments: attachments.map(({ label }) => label),
    images: images.length,
    queued,
  };
}

function plainItem(source: Source, agent: AgentState, entry: Exclude<Entry, CallEntry>): Item | undefined {
  const { read, open } = source;
  const { seq } = entry;
  const key = 'key' in entry ? entry.key : `e${seq}`;
  const detail = (text: () => string | undefined): string | undefined =>
    open.has(key) ? clip(text() ?? '', MOST_TEXT_CHARS) : undefined;
  switch (entry.kind) {
    case 'message':
      return messageItem(source, entry.message, false);
    case 'text':
      return { kind: 'text', key, seq, text: clip(entry.text, MOST_TEXT_CHARS) };
    case 'thought':
      return { kind: 'thought', key, ms: entry.ms, live: false, detail: detail(() => read<'output'>(seq).reasoning) };
    case 'notices': {
      const texts = (): string => entry.messages.map((message) => read<'message'>(message).text).join('\n\n');
      const child = source.state.agents.get(entry.child ?? '')?.label;
      return { kind: 'notices', key, results: entry.results, first: entry.first, child, detail: detail(texts) };
    }
    case 'compacted':
      return { kind: 'compacted', key, summarised: entry.summarised, detail: detail(() => read<'compacted'>(seq).summary) };
    case 'ending': {
      const canRetry = !agent.open && seq >= (agent.lastTurn?.seq ?? 0);
      return { kind: 'ending', key, outcome: entry.outcome, error: entry.error, canRetry };
    }
    case 'ended': {
      if (agent.id === LEAD) return undefined;
      const { evidence, note } = read<'ended'>(seq);
      return { kind: 'evidence', key, evidence: shownEvidence(evidence), note };
    }
  }
}

/** A call shows as a tool row, as a run's card, or in the card of its batch, which stands where the first such call does. */
function callItems(source: Source, agent: AgentState, calls: CallEntry[]): Map<number, Item> {
  const { state } = source;
  const jobs = new Map([...state.jobs.values()].map((job) => [job.call, job]));
  const started = ({ seq }: CallEntry): AgentState[] =>
    (state.started.get(seq) ?? []).flatMap((id) => state.agents.get(id) ?? []);
  const items = new Map<number, Item>();
  const delegating: CallEntry[] = [];
  for (const call of calls) {
    const run = state.runs.get(call.seq);
    if (run) items.set(call.seq, runCard(source, run, call, started(call), jobs.get(call.seq)));
    else if (state.started.has(call.seq)) delegating.push(call);
    else items.set(call.seq, toolItem(source, agent, call, jobs.get(call.seq)));
  }
  for (const together of groupBy(delegating, ({ batch }) => batch).values()) {
    const first = together[0]?.seq ?? 0;
    items.set(first, card(source, `card${first}`, together.flatMap(started)));
  }
  return items;
}

export function itemsOf(source: Source, agent: AgentState, { transcript, from, to }: Stretch): Item[] {
  const { state } = source;
  const items: Item[] = [];
  const calls = callItems(
    source,
    agent,
    transcript.entries.filter((entry) => entry.kind === 'call'),
  );
  const userStarted = childrenOf(state, agent).filter(({ call, seq }) => call === undefined && seq >= from && seq < to);
  const addUserStarted = (before: number): void => {
    while (userStarted[0] && userStarted[0].seq < before)
      items.push(card(source, `card${userStarted[0].seq}`, userStarted.splice(0, 1)));
  };
  const changes = agent.id === LEAD ? groupBy(state.changes.values(), ({ turn }) => turn) : new Map<number, Change[]>();
  const addChanges = (before: number): void => {
    for (const [turn, made] of changes) {
      if (turn >= before) return;
      changes.delete(turn);
      const summary = (made.at(-1)?.seq ?? 0) >= from ? changesOf(source, { seq: turn }) : undefined;
      if (summary) items.push({ kind: 'changes', key: summary.key, changes: summary });
    }
  };

  for (const entry of transcript.entries) {
    addUserStarted(entry.seq);
    if (entry.kind === 'message' && entry.startsTurn) addChanges(entry.message);
    const item = entry.kind === 'call' ? calls.get(entry.seq) : plainItem(source, agent, entry);
    if (item) items.push(item);
  }
  addUserStarted(Infinity);
  if (to !== Infinity) return items;

  items.push(...liveItems(source, agent, transcript.anchor));
  addChanges(Infinity);
  return [...items, ...agent.inbox.filter(isSpoken).map(({ seq }) => messageItem(source, seq, true))];
}

function liveItems(source: Source, agent: AgentState, anchor: number): Item[] {
  const { reasoning = '', text = '' } = source.activity(agent.id) ?? {};
  const key = `r${anchor}`;
  const detail = source.open.has(key) ? clip(reasoning, MOST_TEXT_CHARS) : undefined;
  return [
    ...(reasoning ? [{ kind: 'thought' as const, key, live: !text, detail }] : []),
    ...(text.trim() ? [{ kind: 'text' as const, key: `t${anchor}`, text: clip(text, MOST_TEXT_CHARS) }] : []),
  ];
}
