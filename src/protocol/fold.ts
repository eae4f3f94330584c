// The one place where events become state. It changes the state in place, so that a long log folds in linear time.
import { renewBudget, spend, witnessDetails } from './accounts';
import { applyChange } from './changes';
import type { Event, EventOf } from './events';
import { applyProgress } from './runs';
import { type AgentState, type ConversationState, LEAD, type Mail, newAgent, NO_CALLS, noEvidence } from './state';
import { oneLine } from './text';
import { lineage, parentOf } from './tree';

type AgentEvent = Extract<Event, { agent: string }>;

export function apply(state: ConversationState, event: Event): void {
  if ('agent' in event) {
    if (event.type === 'agent') addAgent(state, event);
    const agent = state.agents.get(event.agent);
    if (!agent) throw new Error(`it names the unknown agent ${event.agent}`);
    agent.events.push(event.seq);
    applyToAgent(state, agent, event);
  } else {
    applyToConversation(state, event);
  }
  state.seq = event.seq;
  // The clocks of cut work stand at its last event.
  if (!state.cutShort) state.updatedAt = event.at;
}

/** Records that nothing runs any more. Requests go too: their askers ask again when resumed. */
export function cutShort(state: ConversationState): void {
  state.cutShort = state.open > 0;
  state.cutAtLimit ||= [...state.requests.values()].some(({ ask }) => ask.kind === 'pause' && ask.cause === 'limit');
  state.requests.clear();
  for (const agent of state.agents.values()) agent.asking = 0;
}

function applyToConversation(state: ConversationState, event: Exclude<Event, AgentEvent>): void {
  switch (event.type) {
    case 'conversation':
      state.id = event.id;
      state.cwd = event.cwd;
      return;
    case 'renamed':
      state.title = event.title;
      return;
    case 'prompt':
      state.prompts.push(event.seq);
      return;
    case 'preset':
      state.preset = event.preset;
      return;
    case 'grant':
      state.grants[event.revoked ? 'delete' : 'add'](event.key);
      return;
    case 'budget':
      return renewBudget(state);
    case 'resumed':
      cutShort(state);
      if (state.cutAtLimit) renewBudget(state);
      state.cutShort = state.cutAtLimit = false;
      for (const agent of state.agents.values()) if (agent.open) agent.openedAt += event.at - state.updatedAt;
  }
}

function applyToAgent(state: ConversationState, agent: AgentState, event: AgentEvent): void {
  switch (event.type) {
    case 'configured':
      agent.model = event.model ?? agent.model;
      agent.effort = event.effort ?? agent.effort;
      return;
    case 'message':
      return receive(state, agent, event);
    case 'delivered': {
      const delivered = new Set(event.messages);
      return keepMail(agent, (mail) => !delivered.has(mail.seq));
    }
    case 'turn':
      agent.turn = event.seq;
      agent.halt = agent.answered = agent.value = undefined;
      agent.textIsStale = true;
      return;
    case 'step':
      agent.streaming = event.seq;
      agent.lastStep = { seq: event.seq, model: event.model, prompt: event.prompt };
      agent.answered = 'stop';
      agent.textIsStale = true;
      return;
    case 'output':
      if (event.fresh) agent.textIsStale = true;
      if (event.text) {
        agent.text = agent.textIsStale ? event.text : agent.text + event.text;
        agent.textIsStale = false;
      }
      if (event.call) {
        if (agent.calls === NO_CALLS) agent.calls = new Map();
        agent.calls.set(event.seq, { ...event.call, begun: false });
        agent.answered = undefined;
        agent.textIsStale = true;
      }
      return;
    case 'step-end':
      agent.streaming = undefined;
      agent.answered &&= event.finish;
      // A lead stays with the first model that answers it, whatever becomes of the default.
      if (event.finish) agent.model ||= agent.lastStep?.model;
      if (!event.usage) return;
      agent.contextTokens = event.usage.input + event.usage.output;
      return spend(state, agent, event.usage, event.cost);
    case 'usage':
      return spend(state, agent, event.usage, event.cost);
    case 'begin': {
      const call = agent.calls.get(event.call);
      if (call) call.begun = true;
      return;
    }
    case 'result':
      agent.calls.delete(event.call);
      if (event.settles) keepMail(agent, (mail) => mail.job !== event.settles);
      if (event.refused) for (const witness of lineage(state, agent)) witness.evidence.refusals.push(event.refused);
      return witnessDetails(state, agent, event.details);
    case 'value':
      agent.value = { value: event.value };
      return;
    case 'progress':
      return applyProgress(state.runs, event);
    case 'record':
      agent.records.set(event.name, event.data);
      return;
    case 'turn-end':
      // Mail that started this turn and was never read must not start it over and over.
      mute(agent, (mail) => mail.seq < (agent.turn ?? 0));
      agent.turn = undefined;
      agent.lastTurn = { seq: event.seq, outcome: event.outcome, error: event.error };
      return;
    case 'ended':
      return end(state, agent, event);
    case 'stop':
      agent.halt = event;
      return mute(agent, (mail) => event.scope === 'subtree' || mail.kind === 'notice');
    case 'rewound':
      agent.rewinds.push(event);
      agent.inbox = event.unread.map((mail) => ({ ...mail, wake: 'never' }));
      agent.wakes = [];
      agent.contextTokens = 0;
      return;
    case 'compacted':
      agent.contextTokens = 0;
      return;
    case 'asked':
      state.requests.set(event.seq, event);
      agent.asking++;
      return;
    case 'answered':
      if (state.requests.delete(event.request)) agent.asking--;
      return;
    case 'job':
      state.jobs.set(event.job, { ...event, status: 'running' });
      if (!event.holds) return;
      setOpen(state, agent, true, event.at);
      count(state.batches, event.batch, 1);
      return hold(state, agent, 1);
    case 'job-end':
      return endJob(state, agent, event);
    case 'change':
    case 'undo':
    case 'worktree':
      return applyChange(state, agent, event);
  }
}

function addAgent(state: ConversationState, event: EventOf<'agent'>): void {
  const parent = event.parent === undefined ? undefined : state.agents.get(event.parent);
  const agent = newAgent(event, parent ? parent.depth + 1 : 0);
  state.agents.set(agent.id, agent);
  if (!parent) return;
  parent.children.push(agent.id);
  state.budget.agents++;
  count(state.batchSizes, agent.batch, 1);
  if (agent.mode === 'continuable') count(state.batches, agent.batch, 1);
  if (agent.call === undefined) return;
  const siblings = state.started.get(agent.call);
  if (siblings) siblings.push(agent.id);
  else state.started.set(agent.call, [agent.id]);
}

function receive(state: ConversationState, agent: AgentState, event: EventOf<'message'>): void {
  const { seq, kind, wake, job, section } = event;
  agent.inbox.push({ seq, kind, wake, job, section });
  if (wake !== 'never') {
    if (!agent.wakes.includes(wake)) agent.wakes.push(wake);
    setOpen(state, agent, true, event.at);
  }
  if (kind !== 'user') return;
  renewBudget(state);
  if (agent.id !== LEAD) return;
  state.userTurn = seq;
  state.title ||= oneLine(event.text, 60);
}

function end(state: ConversationState, agent: AgentState, { seq, at, outcome, error }: EventOf<'ended'>): void {
  if (agent.mode === 'continuable' && agent.firstEnd === undefined) count(state.batches, agent.batch, -1);
  agent.firstEnd ??= seq;
  agent.lastEnd = { seq, outcome, error };
  agent.text = '';
  agent.value = undefined;
  agent.evidence = noEvidence();
  if (agent.calls.size === 0) agent.calls = NO_CALLS;
  // A copy has no room to grow, of which the original may have as much again.
  if (agent.firstEnd === seq) agent.events = agent.events.slice();
  // A message may have come while its worktree was being merged.
  if (agent.wakes.length === 0) setOpen(state, agent, false, at);
}

function endJob(state: ConversationState, agent: AgentState, event: EventOf<'job-end'>): void {
  const job = state.jobs.get(event.job);
  if (!job) throw new Error(`it names the unknown job ${event.job}`);
  job.status = event.status;
  job.end = event.seq;
  witnessDetails(state, agent, event.details);
  if (!job.holds) return;
  count(state.batches, job.batch, -1);
  hold(state, agent, -1);
}

function setOpen(state: ConversationState, agent: AgentState, open: boolean, at: number): void {
  if (agent.open === open) return;
  agent.open = open;
  if (open) agent.openedAt = at;
  else agent.elapsedMs += at - agent.openedAt;
  state.open += open ? 1 : -1;
  const parent = parentOf(state, agent);
  if (!parent || agent.mode === 'detached') return;
  (parent.working ??= new Set())[open ? 'add' : 'delete'](agent.id);
  hold(state, parent, open ? 1 : -1);
}

function hold(state: ConversationState, agent: AgentState, change: number): void {
  for (const holder of lineage(state, agent)) {
    holder.holders += change;
    if (holder.mode === 'detached') return;
  }
}

function count(batches: Map<number, number>, batch: number | undefined, change: number): void {
  if (batch === undefined) return;
  const left = (batches.get(batch) ?? 0) + change;
  if (left > 0) batches.set(batch, left);
  else batches.delete(batch);
}

function mute(agent: AgentState, matches: (mail: Mail) => boolean): void {
  for (const mail of agent.inbox) if (matches(mail)) mail.wake = 'never';
  keepMail(agent, () => true);
}

function keepMail(agent: AgentState, matches: (mail: Mail) => boolean): void {
  agent.inbox = agent.inbox.filter(matches);
  agent.wakes = [...new Set(agent.inbox.flatMap(({ wake }) => (wake === 'never' ? [] : wake)))];
}
