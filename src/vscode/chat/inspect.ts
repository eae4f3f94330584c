// What a click on the trajectory shows, rebuilt from the log.
import type { Conversation } from '../../core/conversation';
import type { Model } from '../../core/model';
import { frame, type ModelMessage } from '../../protocol/context';
import type { Event, EventOf, ToolCall } from '../../protocol/events';
import type { AgentState } from '../../protocol/state';
import { clip, oneLine } from '../../protocol/text';
import { askText } from '../../protocol/view/timeline';
import type { Inspection, Part } from '../../protocol/view/trajectory';
import { replayedArguments, userContent } from '../../system/models/wire';

const LISTED_MESSAGES = 100;
const MOST_PART_CHARS = 1_000_000;

interface Whole {
  role: Part['role'];
  text: string;
}

export type Findings = Pick<Inspection, 'effort' | 'spent' | 'error'> & { sent: Whole[]; answered: Whole[] };

const callText = ({ name, args }: ToolCall): string => `${name} ${args}`;

/** A message as the step's model got it: without another server's reasoning, or images that it does not take. */
function wholesOf(message: ModelMessage, { server, images }: Partial<Pick<Model, 'server' | 'images'>>): Whole[] {
  if (message.role === 'tool') return [{ role: 'tool', text: message.text }];
  if (message.role === 'user') {
    const { text } = images ? message : userContent(message, { images });
    const shown = images ? (message.images ?? []) : [];
    return [{ role: 'user', text }, ...shown.map(({ mime, file }): Whole => ({ role: 'image', text: `${mime} ${file}` }))];
  }
  const parts: Whole[] = [
    { role: 'reasoning', text: message.origin === server ? message.reasoning : '' },
    { role: 'assistant', text: message.text },
    ...message.calls.map((call): Whole => ({ role: 'call', text: callText({ ...call, args: replayedArguments(call) }) })),
  ];
  return parts.filter(({ text }) => text);
}

/** The agent's events after `seq`, up to and with the first that `isLast`. */
function following({ log }: Conversation, agent: AgentState, seq: number, isLast: (event: Event) => boolean): Event[] {
  const events: Event[] = [];
  for (const next of agent.events.slice(agent.events.indexOf(seq) + 1)) {
    const event = log.read(next);
    events.push(event);
    if (isLast(event)) break;
  }
  return events;
}

function outputsIn(events: Event[]): Whole[] {
  return events
    .filter((event) => event.type === 'output')
    .flatMap(({ reasoning = '', text = '', call }): Whole[] => [
      { role: 'reasoning', text: reasoning },
      { role: 'assistant', text },
      { role: 'call', text: call ? callText(call) : '' },
    ])
    .filter(({ text }) => text);
}

async function inspectStep(conversation: Conversation, agent: AgentState, step: EventOf<'step'>): Promise<Findings> {
  const { system, tools } = conversation.prompts.at(step.prompt);
  const { messages } = await conversation.contexts.at(agent, step.seq);
  const events = following(conversation, agent, step.seq, ({ type }) => type === 'step-end');
  const end = events.find((event) => event.type === 'step-end');
  const model = conversation.harness.findModel(step.model);
  const reader = { server: end?.origin ?? model?.server, images: model?.images ?? !model };
  return {
    effort: step.effort,
    spent: end?.usage && { ...end.usage, cost: end.cost ?? 0, unpriced: end.cost === undefined },
    error: end?.error,
    sent: [
      { role: 'system', text: system },
      { role: 'tools', text: JSON.stringify(tools, undefined, 2) },
      ...messages.flatMap((message) => wholesOf(message, reader)),
    ],
    answered: outputsIn(events),
  };
}

export async function inspect(conversation: Conversation, seq: number): Promise<Findings> {
  const { log } = conversation;
  const event = log.read(seq);
  if (!('agent' in event)) return { sent: [], answered: [] };
  const agent = conversation.agent(event.agent);
  const until = (isLast: (event: Event) => boolean): Event[] => following(conversation, agent, seq, isLast);
  const mail = (message: EventOf<'message'>): Whole => ({ role: 'user', text: frame(message) });
  switch (event.type) {
    case 'step':
      return inspectStep(conversation, agent, event);
    case 'turn': {
      const events = until(({ type }) => type === 'turn-end');
      const delivered = events.flatMap((each) => (each.type === 'delivered' ? each.messages : []));
      return { sent: delivered.map((message) => mail(log.read<'message'>(message))), answered: outputsIn(events) };
    }
    case 'output': {
      const last = until((each) => each.type === 'result' && each.call === seq).at(-1);
      return {
        sent: event.call ? [{ role: 'call', text: callText(event.call) }] : [],
        answered: last?.type === 'result' && last.call === seq ? [{ role: 'tool', text: last.text }] : [],
      };
    }
    case 'asked': {
      const last = until((each) => each.type === 'answered' && each.request === seq).at(-1);
      const answer = last?.type === 'answered' && last.request === seq ? last.answer : undefined;
      return {
        sent: [{ role: 'assistant', text: askText(event.ask) }],
        answered: answer ? [{ role: 'user', text: answer.text ?? answer.decision }] : [],
      };
    }
    default: {
      const brief = event.type === 'message' ? event : until((each) => each.type === 'message' && each.kind === 'brief').at(-1);
      return { sent: brief?.type === 'message' ? [mail(brief)] : [], answered: [] };
    }
  }
}

/** The answer and the last thing sent are open until they are toggled, and the rest the other way round. */
export function listed(
  { sent, answered }: Findings,
  toggled: ReadonlySet<string>,
): Pick<Inspection, 'sent' | 'answered' | 'unlisted'> {
  const part = ({ role, text }: Whole, key: string, open: boolean): Part => ({
    key,
    role,
    preview: oneLine(text, 160),
    chars: text.length,
    text: open === toggled.has(key) ? undefined : clip(text, MOST_PART_CHARS),
  });
  const shown = sent.flatMap((whole, k) =>
    k < 2 || k >= sent.length - LISTED_MESSAGES || toggled.has('all') ? part(whole, `sent${k}`, k === sent.length - 1) : [],
  );
  return {
    sent: shown,
    answered: answered.map((whole, k) => part(whole, `answered${k}`, true)),
    unlisted: sent.length - shown.length,
  };
}
