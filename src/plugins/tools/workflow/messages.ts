// The script and the host take turns: the host sends one message, and the script answers when it next has to wait.

export interface Setup {
  script: string;
  args: unknown;
  /** When the call was made. It sets the clock and seeds Math.random, so that a resumed script asks for the same agents. */
  at: number;
  mostAgents: number;
  /** Of a value that leaves the script. */
  mostLevels: number;
}

/** How the `agent()` call with this number ended: with a value, or because its child could not start. */
export type Reply = { id: number; value: unknown; at: number } | { id: number; refusal: string };

export interface AgentCall {
  prompt: string;
  label?: string;
  phase?: string;
  schema?: Record<string, unknown>;
  model?: string;
  agent?: string;
  isolation?: string;
}

export type Effect =
  | { kind: 'agent'; id: number; call: AgentCall }
  | { kind: 'phase'; title: string }
  | { kind: 'log'; message: string }
  /** A thunk or a stage threw, and its item became null. */
  | { kind: 'dropped'; error: string }
  /** `json` is absent when it returned nothing. */
  | { kind: 'returned'; json?: string }
  | { kind: 'failed'; error: string };
