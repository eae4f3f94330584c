// Tool calls from the fragments of a stream, in whatever shape a server sends them.
import type { ToolCall } from '../../protocol/events';
import { Arguments } from './call-arguments';

export interface Fragment {
  index?: number | null;
  id?: string | null;
  name?: string | null;
  args?: string | null;
  /** `args` is all of them, whatever came before. */
  whole?: boolean;
  /** Has to go back with the call. */
  signature?: unknown;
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

const isWhole = (call?: Pending): boolean => call?.name !== undefined && call.args.closed && !call.args.isBlank;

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
    if (fragment.name) call.name = fragment.name.startsWith(call.name ?? '') ? fragment.name : call.name + fragment.name;
    call.signature = fragment.signature ?? call.signature;
    if (call.id) this.#byId.set(call.id, call);
    if (typeof fragment.index === 'number') this.#byIndex.set(fragment.index, call);
    if (fragment.args && !call.started) call.args[fragment.whole ? 'replace' : 'add'](fragment.args);
    // `{}` may only be holding the place of the arguments, until the server has gone on to another call's.
    this.#flush((call, next) => isWhole(call) || (call.name !== undefined && call.args.closed && isWhole(next)));
  }

  /** For an orderly end only. What is left goes on too: no arguments mean `{}`, and broken ones earn the model an error. */
  finish(): void {
    this.#flush(() => true);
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
    if (!known || (id && known.id && id !== known.id))
      return this.#open({ index, echoes: sameId?.name === name && isWhole(sameId) ? sameId : undefined });
    if (!known.name) return known;
    if (known.name === name) return isWhole(known) ? this.#open({ index, echoes: known }) : known;
    // A server that gave this call an id would give the next one too, so this is more of the name.
    const continuesName = known.id && known.args.isBlank && !known.args.closed && (!id || name.startsWith(known.name));
    return continuesName ? known : this.#open({ index });
  }

  #open(fields: Pick<Pending, 'index' | 'echoes'>): Pending {
    const call = { ...fields, args: new Arguments() };
    this.#calls.push(call);
    return call;
  }

  #flush(isReady: (call: Pending, next?: Pending) => boolean): void {
    for (let call; (call = this.#calls[this.#next]) && isReady(call, this.#calls[this.#next + 1]); this.#next++) {
      const { id, name, args, echoes } = call;
      if (echoes && (args.isBlank || ((id ?? echoes.id) && args.equals(echoes.args)))) echoes.signature ??= call.signature;
      else if (name) {
        call.started = id && !this.#ids.has(id) ? id : `call_${crypto.randomUUID().replaceAll('-', '').slice(0, 24)}`;
        this.#ids.add(call.started);
        this.start({ id: call.started, name, args: args.text });
      }
    }
  }
}
