import type { Editor } from './editor';

export interface Problem {
  path: string;
  /** From 1. */
  line?: number;
  severity: 'error' | 'warning' | 'info';
  message: string;
}

/** What the harness needs from the program around it: the editor, the CLI or an SDK user. */
export interface Host {
  /** The workspace's folders, of which the first is the working folder. Empty when none is open. */
  readonly roots: readonly string[];
  readonly trusted: boolean;
  /** Whether someone can answer requests. */
  readonly interactive: boolean;
  /** Shoal's own folder, outside every workspace. */
  readonly dataDir: string;
  /** Read this in place of `process.env`. It holds model keys, so never pass it on whole. */
  readonly env: Readonly<Record<string, string | undefined>>;
  /** Levels of agents above the lead, when this Shoal is itself a subagent. */
  readonly depth?: number;
  /** The data folders of the Shoals above this one, which are as secret as its own. */
  readonly outerDataDirs?: readonly string[];
  readonly editor?: Editor;
  secret(key: string): Promise<string | undefined>;
  /** Replaces what `source` reported before about the user's files. */
  report(source: string, problems: Problem[]): void;
  warn(message: string): void;
}
