// Tool calls from the fragments of a stream, in whatever shape a server sends them.
import type { ToolCall } from '../../protocol/events';

export interface Fragment {
  index?: number | null;
  id?: string | null;
  name?: string | null;
  args?: string | null;
  /** Has to go back with the call. */
  signature?: unknown;
}

export function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/** Arguments as they arrive. Each character is scanned once, to find where the outermost object closes. */
class Arguments {
  text = '';
  closed = false;
  #depth = 0;
  #inString = false;
  #escaped = false;

  /** What follows the closing brace is kept, so that arguments with a tail do not parse. */
  add(piece: string): void {
    this.text += piece;
    for (let at = 0; at < piece.length && !this.closed; at++) {
      const character = piece[at];
      if (this.#escaped) this.#escaped = false;
      else if (character === '"') this.#inString = !this.#inString;
      else if (this.#inString) this.#escaped = character === '\\';
      else if (character === '{') this.#depth++;
      else if (character === '}') this.closed = --this.#depth === 0;
    }
  }

  /** Some servers open every call with `{}`, and then send its real arguments. */
  get isBlank(): boolean {
    return this.text.length < 16 && /^\s*(\{\s*\}\s*)?$/.test(this.text);
  }
}

interface Pending {
  index?: number | null;
  id?: string;
  name?: string;
  args: Arguments;
  signature?: unknown;
  /** The finished call that this one may only be repeating. */
  echoes?: Pending;
  /** The id under which it was handed on. */
  started?: string;
}

/** Hands on each call once, in the order in which they began, as soon as its arguments are whole. */
export class CallAssembler {
  readonly #calls: Pending[] = [];
  readonly #byIndex = new Map<number, Pending>();
  readonly #byId = new Map<string, Pending>();
  readonly #ids = new Set<string>();
  #next = 0;

  constructor(private readonly start: (call: ToolCall) => void) {}

  add(fragment: Fragment): void {
    const call = this.#target(fragment);
    call.id ||= fragment.id || undefined;
    call.name ||= fragment.name || undefined;
    call.signature = fragment.signature ?? call.signature;
    if (call.id) this.#byId.set(call.id, call);
    if (typeof fragment.index === 'number') this.#byIndex.set(fragment.index, call);
    if (fragment.args && !call.started) {
      if (call.args.closed && call.args.isBlank && fragment.args.trim()) call.args = new Arguments();
      call.args.add(fragment.args);
    }
    this.#flush(({ name, args }, isLast) => name !== undefined && args.closed && !(isLast && args.isBlank));
  }

  /**
   * After an orderly end, what is left goes on too: no arguments mean `{}`, and broken ones earn the model an error.
   * After a cut at the output limit, only what is whole does.
   */
  finish(orderly: boolean): void {
    this.#flush(({ name, args }) => orderly || (name !== undefined && args.closed));
  }

  /** By call id. One may have arrived after its call started. */
  signatures(): Record<string, unknown> | undefined {
    const signed = this.#calls.filter(({ started, signature }) => started && signature);
    return signed.length > 0 ? Object.fromEntries(signed.map(({ started = '', signature }) => [started, signature])) : undefined;
  }

  #target({ index, id, name, args }: Fragment): Pending {
    const indexed = typeof index === 'number';
    const sameId = id ? this.#byId.get(id) : undefined;
    const atIndex = indexed ? this.#byIndex.get(index) : undefined;
    const latest = this.#calls.at(-1);
    if (!name) {
      const known = (atIndex?.id === id ? atIndex : sameId) ?? atIndex;
      if (known) return known;
      // Some servers count fragments, not calls, in `index`.
      return latest && !id && !(indexed && latest.args.closed && args) ? latest : this.#open({ index });
    }
    const known = indexed ? (atIndex?.id === id ? atIndex : sameId?.index === index ? sameId : atIndex) : (sameId ?? latest);
    if (!known || (id && known.id && id !== known.id)) return this.#open({ index });
    if (!known.name) return known;
    if (known.name !== name) return this.#open({ index });
    return known.args.closed && !known.args.isBlank ? this.#open({ index, echoes: known }) : known;
  }

  #open(fields: Pick<Pending, 'index' | 'echoes'>): Pending {
    const call = { ...fields, args: new Arguments() };
    this.#calls.push(call);
    return call;
  }

  #flush(isReady: (call: Pending, isLast: boolean) => boolean): void {
    for (let call; (call = this.#calls[this.#next]) && isReady(call, this.#next === this.#calls.length - 1); this.#next++) {
      const { id, name, args, echoes } = call;
      if (echoes && (args.isBlank || ((id ?? echoes.id) && args.text === echoes.args.text))) echoes.signature ??= call.signature;
      else if (name) {
        call.started = id && !this.#ids.has(id) ? id : `call_${crypto.randomUUID().replaceAll('-', '').slice(0, 24)}`;
        this.#ids.add(call.started);
        this.start({ id: call.started, name, args: args.isBlank ? '{}' : args.text });
      }
    }
  }
}
