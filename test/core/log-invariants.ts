import { expect } from 'vitest';
import type { Conversation, Event } from '../../src/sdk';

function groupBy<T, K>(items: T[], keys: (item: T) => K[]) {
  const groups = new Map<K, T[]>();
  for (const item of items) for (const key of keys(item)) groups.set(key, [...(groups.get(key) ?? []), item]);
  return (key: K) => groups.get(key) ?? [];
}

/** For an idle conversation in which every answer is `answer-…` and unique: nothing was lost, doubled or misrouted. */
export function checkLog(conversation: Conversation) {
  const { state, log } = conversation;
  const events = Array.from({ length: state.seq }, (_, k) => log.read(k + 1));
  const of = <T extends Event['type']>(type: T) =>
    events.filter((event): event is Extract<Event, { type: T }> => event.type === type);
  expect([state.open, state.batches.size, state.requests.size, log.suspended]).toEqual([0, 0, 0, undefined]);
  for (const agent of state.agents.values()) expect([agent.holders, agent.calls.size, agent.turn]).toEqual([0, 0, undefined]);

  const settled = new Set(of('result').map(({ settles }) => settles));
  const deliveries = groupBy(of('delivered'), ({ messages }) => messages);
  for (const message of of('message')) {
    const readers = deliveries(message.seq).map(({ agent }) => agent);
    const unread = conversation.agent(message.agent).inbox.some(({ seq }) => seq === message.seq);
    const dropped = readers.length === 0 && message.job !== undefined && settled.has(message.job);
    expect(readers, `readers of event ${message.seq}`).toEqual(unread || dropped ? [] : [message.agent]);
  }
  const results = groupBy(of('result'), ({ call }) => [call]);
  for (const { seq } of of('output').filter((output) => output.call)) {
    expect(results(seq), `results of call ${seq}`).toHaveLength(1);
    const keys = (state.started.get(seq) ?? []).map((id) => conversation.agent(id).key);
    expect(new Set(keys).size).toBe(keys.length);
  }
  const notes = of('message').filter(({ kind }) => kind === 'agent');
  expect(new Set(notes.map(({ text }) => text)).size).toBe(notes.length);
  expect(of('result').filter(({ text }) => text.startsWith('sent to'))).toHaveLength(notes.length);

  // job_output gives a result again whenever it is asked.
  const carriers = [...of('message'), ...of('result').filter(({ text }) => !text.includes('[status:'))];
  // A job that is killed shows its children's progress, as "[a1] answer-…".
  const receipts = groupBy(carriers, ({ text }) => text.match(/(?<!\] )answer-[\w-]+/g) ?? []);
  for (const ended of of('ended').filter(({ agent, outcome }) => agent !== 'lead' && outcome === 'done')) {
    const { parent, mode } = conversation.agent(ended.agent);
    const readers = receipts(String(ended.value ?? ended.text).replace(/\.$/, '')).filter(({ seq }) => seq > ended.seq);
    expect(
      readers.map(({ agent }) => agent),
      `receipts of event ${ended.seq}`,
    ).toEqual(mode === 'detached' ? [] : [parent]);
  }
}
