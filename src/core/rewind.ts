import type { Draft, EventOf } from '../protocol/events';
import type { AgentState } from '../protocol/state';
import type { Conversation } from './conversation';

/**
 * Makes an agent forget its events from `to` on. It gets back, as unread, the mail that is still owed to it:
 * what was sent before that point, and news of the agents and jobs that it still knows.
 */
export function rewound({ log, state }: Conversation, agent: AgentState, to: number): Draft<'rewound'> {
  const forgotten = log.history(agent).flatMap((seq) => (seq < to ? [] : log.read(seq)));
  const touched = forgotten.flatMap((event) =>
    event.type === 'delivered' ? event.messages : event.type === 'message' ? event.seq : [],
  );
  const isOwed = ({ seq, from, job }: EventOf<'message'>): boolean =>
    (state.jobs.get(job ?? '')?.seq ?? state.agents.get(from ?? '')?.seq ?? seq) < to;
  const unread = [...new Set([...touched, ...agent.inbox.map(({ seq }) => seq)])]
    .sort((a, b) => a - b)
    .map((seq) => log.read<'message'>(seq))
    .filter(isOwed)
    .map(({ seq, kind, job, section }) => ({ seq, kind, job, section }));
  return { type: 'rewound', agent: agent.id, to, unread };
}
