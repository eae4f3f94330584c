import type { AgentCall, Effect, Reply, Setup } from './messages';

export interface ScriptControls {
  start(body: () => Promise<unknown>): void;
  /** The script does not compile. */
  refuse(error: unknown): void;
  /** Takes a `Reply` as JSON. */
  reply(json: string): void;
  /** The effects since the last call, as JSON. */
  drain(): string;
}

/**
 * Defines the script's globals. Its source text is evaluated inside QuickJS, so it can use nothing else from this module.
 * The engine is given no host function at all: only JSON text goes in and out.
 */
export function installApi(setup: string): ScriptControls {
  const MOST_PROMPT_CHARS = 1_000_000;
  const MOST_NOTE_CHARS = 1000;
  const OPTIONS = ['label', 'phase', 'schema', 'model', 'agent', 'isolation'];
  const { args, at, mostAgents, mostLevels } = JSON.parse(setup) as Setup;
  const effects: Effect[] = [];
  const waiting = new Map<number, (reply: Reply) => void>();
  const notesLeft = { phase: 1000, log: 2000, dropped: 2000 };
  let calls = 0;
  let currentPhase: string | undefined;
  let random = at;
  let clock = at;

  /** A mistake in the script itself, which `parallel` and `pipeline` do not turn into null. */
  class UsageError extends Error {
    override name = 'UsageError';
  }

  function show(value: unknown): string {
    const isData = typeof value === 'object' && !(value instanceof Error);
    try {
      return (isData ? JSON.stringify(value) : String(value)).slice(0, MOST_NOTE_CHARS);
    } catch {
      return '(not JSON)';
    }
  }

  function describe(error: unknown): string {
    const line = error instanceof Error ? /workflow\.js:(\d+)/.exec(error.stack ?? '')?.[1] : undefined;
    return show(error) + (line ? ` (line ${line})` : '');
  }

  function fail(error: unknown): void {
    effects.push({ kind: 'failed', error: describe(error) });
  }

  function note(effect: Extract<Effect, { kind: keyof typeof notesLeft }>): void {
    if (notesLeft[effect.kind]-- > 0) effects.push(effect);
    if (effect.kind === 'log' && notesLeft.log === -1) effects.push({ kind: 'log', message: 'Further lines are not shown.' });
  }

  /** JSON.stringify alone would turn these into null or {} without a word. */
  function toJson(value: unknown, what: string): string | undefined {
    const holders: unknown[] = [];
    function check(this: unknown, key: string, each: unknown): unknown {
      holders.length = holders.indexOf(this) + 1;
      if (typeof each === 'object' && each !== null && holders.push(each) > mostLevels)
        throw new UsageError(`${what} is nested over ${mostLevels} levels deep.`);
      const kind = typeof each === 'number' && !Number.isFinite(each) ? each : {}.toString.call(each).slice(8, -1);
      if (['Object', 'Array', 'String', 'Number', 'Boolean', 'Null', 'Undefined'].includes(String(kind))) return each;
      throw new Error(`${key ? `"${key}"` : 'it'} is ${kind}${kind === 'Promise' ? ', so await it first' : ''}`);
    }
    try {
      return JSON.stringify(value, check);
    } catch (error) {
      if (error instanceof UsageError) throw error;
      throw new UsageError(`${what} is not JSON: ${(error as Error).message}.`);
    }
  }

  function agentCall(prompt: unknown, options: unknown): AgentCall {
    if (typeof prompt !== 'string' || !prompt.trim()) throw new UsageError('agent() takes a prompt, as a non-empty string.');
    if (prompt.length > MOST_PROMPT_CHARS) throw new UsageError(`A prompt is over ${MOST_PROMPT_CHARS} characters. Split it.`);
    if (typeof options !== 'object') throw new UsageError('agent() takes its options as an object.');
    const call: Record<string, unknown> = { prompt, phase: currentPhase };
    for (const [key, value] of Object.entries(options ?? {})) {
      if (!OPTIONS.includes(key)) throw new UsageError(`agent() has no option "${key}". It has ${OPTIONS.join(', ')}.`);
      if (value == null) continue;
      if (key === 'schema' && (typeof value !== 'object' || Array.isArray(value)))
        throw new UsageError('schema must be a JSON Schema object.');
      call[key] = key === 'schema' ? JSON.parse(toJson(value, 'The schema') ?? '') : show(value);
    }
    return call as unknown as AgentCall;
  }

  function agent(prompt: unknown, options: unknown = {}): Promise<unknown> {
    const id = calls++;
    // The host ends the workflow at the first call too many. This only breaks a loop that would keep it from seeing that.
    if (id > mostAgents) throw new UsageError('Too many agents.');
    // Made now, while its stack still holds the script's line.
    const refusal = new UsageError();
    effects.push({ kind: 'agent', id, call: agentCall(prompt, options) });
    return new Promise((resolve, reject) => {
      waiting.set(id, (reply) =>
        'refusal' in reply ? reject(Object.assign(refusal, { message: reply.refusal })) : resolve(reply.value),
      );
    });
  }

  function each(name: string, items: unknown, work: (item: unknown, index: number) => unknown): Promise<unknown[]> {
    if (!Array.isArray(items)) throw new UsageError(`${name}() takes an array first.`);
    return Promise.all(
      items.map(async (item, index) => {
        try {
          return await work(item, index);
        } catch (error) {
          if (error instanceof UsageError) throw error;
          note({ kind: 'dropped', error: `${name} item ${index} threw ${describe(error)}` });
          return null;
        }
      }),
    );
  }

  function parallel(thunks: unknown): Promise<unknown[]> {
    // Models often pass the promises themselves, which works as well.
    return each('parallel', thunks, (thunk) => (typeof thunk === 'function' ? thunk() : thunk));
  }

  function pipeline(items: unknown, ...stages: ((previous: unknown, item: unknown, index: number) => unknown)[]): unknown {
    if (stages.length === 0 || stages.some((stage) => typeof stage !== 'function'))
      throw new UsageError('pipeline() takes the items, then one function for each stage.');
    return each('pipeline', items, async (item, index) => {
      let previous = item;
      for (const stage of stages) previous = await stage(previous, item, index);
      return previous;
    });
  }

  function phase(title: unknown, body?: unknown): void {
    if (typeof body === 'function') throw new UsageError('phase() takes only a title. Put the work after it.');
    currentPhase = show(title);
    note({ kind: 'phase', title: currentPhase });
  }

  function log(...parts: unknown[]): void {
    if (notesLeft.log >= 0) note({ kind: 'log', message: show(parts.map(show).join(' ')) });
  }

  Math.random = () => (random = (Math.imul(random, 1664525) + 1013904223) >>> 0) / 2 ** 32;
  // The time of the latest answer, which a resumed script sees again. Each look moves it, so that a wait on it ends.
  Date.now = () => clock++;
  const LoggedDate = new Proxy(Date, {
    construct: (target, parts, as) => Reflect.construct(target, parts.length ? parts : [Date.now()], as) as object,
    apply: () => String(new Date(Date.now())),
  });
  Promise.prototype.toString = () => {
    throw new UsageError('A promise was used as text. Await it first.');
  };
  const console = { log, info: log, debug: log, warn: log, error: log };
  Object.assign(globalThis, { args, agent, parallel, pipeline, phase, log, console, Date: LoggedDate });

  return {
    refuse(error) {
      fail(`${describe(error)}. Write the body of an async function, with no import, export or types.`);
    },
    start(body) {
      body()
        .then((value) => effects.push({ kind: 'returned', json: toJson(value, 'The result') }))
        .catch(fail);
    },
    reply(json) {
      const reply = JSON.parse(json) as Reply;
      if ('at' in reply) clock = Math.max(clock, reply.at);
      waiting.get(reply.id)?.(reply);
      waiting.delete(reply.id);
    },
    drain: () => JSON.stringify(effects.splice(0)),
  };
}
