import type { EventOf } from './events';
import type { RunUpdate } from './run-events';

type Update<K extends RunUpdate['kind']> = Extract<RunUpdate, { kind: K }>;

/** A workflow or a ralph loop, as the chat and the tree show it. Its children are the agents that have its `call`. */
export interface Run {
  call: number;
  agent: string;
  start: Update<'workflow' | 'ralph'>;
  phases: string[];
  /** The latest lines only. */
  logs: string[];
  rounds: Update<'round'>[];
  /** Set once it is over. */
  status?: string;
}

const KEPT_LOG_LINES = 100;

export function applyProgress(runs: Map<number, Run>, { call, agent, update }: EventOf<'progress'>): void {
  if (update.kind === 'workflow' || update.kind === 'ralph') {
    runs.set(call, { call, agent, start: update, phases: [], logs: [], rounds: [] });
    return;
  }
  const run = runs.get(call);
  if (!run) return;
  if (update.kind === 'phase' && !run.phases.includes(update.title)) run.phases.push(update.title);
  if (update.kind === 'log' && run.logs.push(update.message) > KEPT_LOG_LINES) run.logs.shift();
  if (update.kind === 'round') run.rounds[update.round - 1] = update;
  if (update.kind === 'end') run.status = update.status;
}
