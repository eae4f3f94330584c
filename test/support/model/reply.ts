export interface Pace {
  firstTokenMs: number;
  charsPerSecond: number;
  chunkChars: number;
}

/** In tokens. `input` includes `cached`, and `output` includes `reasoning`. */
export interface Usage {
  input: number;
  cached: number;
  output: number;
  reasoning: number;
}

export interface Call {
  kind: 'call';
  name: string;
  arguments: string;
  id?: string;
  /** Codex groups some tools in namespaces. */
  namespace?: string;
  /** Leaves the call open, as a stream that breaks in the middle of it does. */
  unfinished?: boolean;
}

export interface Failure {
  kind: 'fail';
  status: number;
  message: string;
  type?: string;
  code?: string;
  headers?: Record<string, string>;
  /** Replaces the usual error object. A string is sent as it is. */
  body?: unknown;
}

export type Part =
  | string
  | Call
  | Failure
  | { kind: 'think'; text: string }
  | { kind: 'hold'; until?: PromiseLike<unknown>; keepAliveMs?: number }
  | { kind: 'cut'; cleanly: boolean }
  | { kind: 'raw'; chunks: unknown[] }
  | { kind: 'finish'; reason: string }
  | { kind: 'usage'; usage: Partial<Usage> }
  | { kind: 'pace'; pace: Partial<Pace> };

/** What the model does, in order. A string is text; the functions below make the other parts. */
export type Reply = Part | Part[];

export const think = (text: string): Part => ({ kind: 'think', text });

/** A tool call. Arguments given as a string are sent as they are, valid JSON or not. */
export function call(name: string, args: object | string = {}, more: Pick<Call, 'id' | 'namespace' | 'unfinished'> = {}): Call {
  return { kind: 'call', name, arguments: typeof args === 'string' ? args : JSON.stringify(args), ...more };
}

/** Stops mid-stream until the promise settles. To hold back the headers too, await in the script. */
export const hold = (until: PromiseLike<unknown>, keepAliveMs?: number): Part => ({ kind: 'hold', until, keepAliveMs });

/** Says no more until the client hangs up, apart from keep-alive comments if given an interval. */
export const silence = (keepAliveMs?: number): Part => ({ kind: 'hold', keepAliveMs });

/** Drops the connection or, with `cleanly`, ends the body with no finish reason. */
export const cut = ({ cleanly = false } = {}): Part => ({ kind: 'cut', cleanly });

/** Sends objects as `data:` events, and strings and bytes as they are. A reply that ends with this gets no ending added. */
export const raw = (...chunks: unknown[]): Part => ({ kind: 'raw', chunks });

/** Overrides the finish reason, named as in Chat Completions: `length`, `content_filter`, … */
export const finish = (reason: string): Part => ({ kind: 'finish', reason });

/** Overrides the usage that the reply reports and the ledger records. */
export const usage = (counts: Partial<Usage>): Part => ({ kind: 'usage', usage: counts });

/** Overrides the server's pace for this reply. */
export const pace = (speed: Partial<Pace>): Part => ({ kind: 'pace', pace: speed });

/** An HTTP error in place of a stream. */
export function fail(
  status: number,
  message = `Scripted error ${status}`,
  more: Omit<Failure, 'kind' | 'status' | 'message'> = {},
): Failure {
  return { kind: 'fail', status, message, ...more };
}

/** A promise to `hold` on or await, which the test opens when it is ready. */
export function gate(): Promise<void> & { open(): void } {
  let open!: () => void;
  return Object.assign(new Promise<void>((resolve) => (open = resolve)), { open });
}

export function partOf<Kind extends Exclude<Part, string>['kind']>(parts: Part[], kind: Kind) {
  return parts.find((part): part is Extract<Part, { kind: Kind }> => typeof part !== 'string' && part.kind === kind);
}
