// The SDK's way to a Shoal in another process. It loads nothing until it is called.
import type { TurnEnd } from '../../../core/provider';
import type { Answer, Ask, Details, Usage } from '../../../protocol/events';
import type { SettingsInput } from '../../../protocol/settings';

export type ShoalUpdate =
  | { type: 'text' | 'reasoning'; text: string }
  | { type: 'call'; id: string; name: string; input: unknown }
  | { type: 'result'; id: string; text: string; error?: boolean; details?: Details }
  | { type: 'usage'; usage: Usage; cost?: number };

export interface ShoalOptions {
  /** Its workspace. The default is the current folder. */
  cwd?: string;
  settings?: SettingsInput;
  /** Its whole environment. The default is `process.env`. */
  env?: Record<string, string | undefined>;
  /** The `id` of an earlier one in the same folder, whose conversation it takes up. */
  resume?: string;
  onUpdate?(update: ShoalUpdate): void;
  /** Answers approvals and questions. Without it, they are refused. */
  onAsk?(ask: Ask): Answer | Promise<Answer>;
}

export interface ShoalProcess {
  /** Its conversation's. */
  readonly id: string;
  /** Resolves when its whole tree is idle. A message sent meanwhile joins the work. Rejects if the process dies. */
  run(message: string): Promise<TurnEnd & { text: string }>;
  /** Stops all its agents. */
  stop(): Promise<void>;
  /** Resolves when the process and all that it started are gone. */
  close(): Promise<void>;
}

/** Starts a complete Shoal in its own process, which cannot outlive this one. */
export async function startShoal(options: ShoalOptions = {}): Promise<ShoalProcess> {
  return (await import('./shoal-process')).start(options);
}
