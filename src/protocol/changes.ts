import type { EventOf } from './events';
import type { AgentState, ConversationState } from './state';

export interface Change extends EventOf<'change'> {
  /** The user's message to the lead under which it was made. */
  turn: number;
  undone: boolean;
}

export function applyChange(state: ConversationState, agent: AgentState, event: EventOf<'change' | 'undo' | 'worktree'>): void {
  if (event.type === 'worktree') agent.worktree = event;
  if (event.type === 'change') {
    const change = { ...event, turn: state.userTurn, undone: false };
    state.changes.set(event.seq, change);
    agent.changes.push(change);
  }
  if (event.type === 'undo') {
    for (const seq of event.changes) {
      const change = state.changes.get(seq);
      if (change) change.undone = event.undone;
    }
  }
}
