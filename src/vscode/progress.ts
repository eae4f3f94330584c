// How far a conversation has got, as the window's parts ask it.
import type { Conversation } from '../core/conversation';
import type { Harness } from '../core/harness';
import type { EventOf } from '../protocol/events';
import type { JobState } from '../protocol/state';
import { isBusy } from '../protocol/tree';

/** Nobody has asked anything of it yet. */
export function isBlank({ state, lead }: Conversation): boolean {
  return state.userTurn === 0 && lead.children.length === 0 && state.jobs.size === 0;
}

export function runningJobs({ state }: Conversation): JobState[] {
  return state.cutShort ? [] : [...state.jobs.values()].filter(({ status }) => status === 'running');
}

/** Something in it runs, if only a background command. */
export function isWorking(conversation: Conversation): boolean {
  return isBusy(conversation.state) || runningJobs(conversation).length > 0;
}

/** What waits for the user, in every open conversation. */
export function waitingRequests(harness: Harness): { conversation: Conversation; request: EventOf<'asked'> }[] {
  return harness
    .conversations()
    .flatMap((conversation) => [...conversation.state.requests.values()].map((request) => ({ conversation, request })));
}
