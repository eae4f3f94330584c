// What counts as a failure.
import type { Details, Outcome } from './events';

/** Ended badly by itself. An agent that someone stopped has not failed. */
export function hasFailed({ outcome }: { outcome: Outcome }): boolean {
  return outcome !== 'done' && outcome !== 'stopped';
}

/** A command that exits with another code than 0 gives the model a normal result, and has failed all the same. */
export function callFailed({ error, details }: { error?: boolean; details?: Details }): boolean {
  return error === true || (details?.kind === 'command' && details.exitCode !== 0);
}
