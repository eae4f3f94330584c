// All that the trajectory page shows.
import type { Spending } from '../state';
import type { Status } from '../tree';

/** Something on an agent's lane. Times are on an axis that leaves out the stretches in which nothing ran. */
export interface Span {
  /** The event that began it. */
  key: number;
  agent: string;
  /** `open` lies under the rest, and shows wherever the agent only waits. The last three are marks, with no length. */
  kind: 'open' | 'model' | 'tool' | 'delegation' | 'user' | 'spawn' | 'message' | 'notice';
  label: string;
  from: number;
  /** Absent while it lasts. */
  to?: number;
  failed?: boolean;
}

export interface Lane {
  key: string;
  label: string;
  depth: number;
  status: Status;
  spent: Spending;
  spans: Span[];
}

/** One message, prompt or result. Its text is there only while it is open. */
export interface Part {
  key: string;
  role: 'system' | 'tools' | 'user' | 'image' | 'assistant' | 'tool' | 'reasoning' | 'call';
  preview: string;
  chars: number;
  text?: string;
}

export interface Inspection {
  key: number;
  agent: string;
  owner: string;
  kind: Span['kind'];
  label: string;
  ms?: number;
  effort?: string;
  spent?: Spending;
  error?: string;
  /** How many of the messages that it was sent are not listed. */
  unlisted: number;
  sent: Part[];
  answered: Part[];
}

export interface TrajectoryView {
  key: string;
  title: string;
  lanes: Lane[];
  from: number;
  to: number;
  /** While work goes on, the time since then is added to `to`. */
  since?: number;
  earlier: boolean;
  later: boolean;
  spent: Spending;
  selected?: Inspection;
}
