import type { Event } from '../protocol/events';

/** One conversation on disk, with this process as its only writer. */
export interface LogFile {
  /** Its folder, where plugins may keep files of their own. */
  readonly dir: string;
  readonly outputs: string;
  scratch(agent: string): string;
  /** Writes all the events, or throws and leaves none. */
  append(events: readonly Event[]): void;
  read(seq: number): Event;
  /** Stores a long output or an image in `outputs`, once per content, and returns its path. */
  save(data: string | Uint8Array, extension: string): string;
  /** Flushes to the disk in the background, and refreshes what listings show. */
  sync(summary: ConversationSummary): void;
  close(): Promise<void>;
}

/** Another process has the conversation open. */
export class Locked extends Error {}

export interface ConversationSummary {
  id: string;
  title: string;
  cwd?: string;
  updatedAt: number;
}

export interface Storage {
  /** Nothing is on disk until the first append. */
  create(): { id: string; file: LogFile };
  /** Takes the lock, and replays every event. */
  open(id: string, replay: (event: Event) => void): Promise<LogFile>;
  /** The conversations of this workspace, latest first. */
  list(): Promise<ConversationSummary[]>;
  delete(id: string): Promise<void>;
}
