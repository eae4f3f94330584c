import type { ConversationState } from '../state';
import type { Read } from './transcript';

/** What a view is drawn from: the log, what is not logged yet, and which parts the user has open. */
export interface Source {
  readonly state: ConversationState;
  readonly open: ReadonlySet<string>;
  readonly read: Read;
  activity(agent: string): { text: string; reasoning: string; note?: string; until?: number } | undefined;
  tail(call: number): string;
  canMove(call: number): boolean;
}
