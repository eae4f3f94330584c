// What a backend must be told again when its own memory is gone, rebuilt from the log.
import type { AgentContext } from '../../../core/tool';
import { frame } from '../../../protocol/context';
import type { Event, EventOf } from '../../../protocol/events';
import { clip } from '../../../protocol/text';
import { describeCall } from '../../../protocol/tree';

const MOST_WORK_CHARS = 30_000;
const MOST_RESULT_CHARS = 500;

function delivery({ conversation: { log } }: AgentContext, { messages }: EventOf<'delivered'>): string {
  return messages.map((seq) => frame(log.read<'message'>(seq))).join('\n\n');
}

function work(event: Event): string {
  if (event.type === 'result') return `It gave: ${clip(event.text, MOST_RESULT_CHARS)}`;
  if (event.type !== 'output') return '';
  return [event.text && `You said: ${event.text}`, event.call && `You called: ${describeCall(event.call)}`]
    .filter(Boolean)
    .join('\n');
}

/** For a new session of an agent that has a past: all that it was told, and the latest of what it did. */
export function recap(ctx: AgentContext): string {
  let room = MOST_WORK_CHARS;
  const latestFirst = ctx.conversation.log
    .events(ctx.agent)
    .toReversed()
    .map((event) => {
      if (event.type === 'delivered') return `You were told: ${delivery(ctx, event)}`;
      const text = room > 0 ? clip(work(event), room) : '';
      room -= text.length;
      return text;
    });
  const past = latestFirst.filter(Boolean).reverse().join('\n');
  return past && frame({ kind: 'context', text: `Your earlier session was lost. This is a record of it.\n${past}` });
}

/** What was handed to the backend after the event `read`, and never reached its history. */
export function unread(ctx: AgentContext, read: number): string {
  const events = ctx.conversation.log.events(ctx.agent);
  return events.flatMap((event) => (event.type === 'delivered' && event.seq > read ? delivery(ctx, event) : [])).join('\n\n');
}
