import { isDeepStrictEqual } from 'node:util';
import { MOST_REPLY_MB, Oversized } from '../../core/model';
import { parseJson } from '../../protocol/json';

/** After these, a piece that repeats the start of the arguments may be a nested object with the same keys. */
const BEFORE_A_VALUE = /[:,[]$/;

/** A call's arguments as they arrive. Each character is scanned once, to find where the outermost object closes. */
export class Arguments {
  closed = false;
  #text = '';
  #depth = 0;
  #inString = false;
  #escaped = false;
  /** The latest piece, for as long as each has begun with the one before. */
  #latest?: string;
  /** The server sends all the arguments so far in each piece. */
  #cumulative = false;

  /** What follows the closing brace is kept, so that arguments with a tail do not parse. */
  add(piece: string): void {
    // Some servers open every call with `{}`, and then send its real arguments.
    if (this.isBlank && piece.trim()) return this.replace(piece);
    const latest = this.#latest;
    const repeats = latest !== undefined && piece.startsWith(latest);
    this.#cumulative = repeats && (this.#cumulative || !BEFORE_A_VALUE.test(latest.trimEnd().slice(-1)));
    if (this.#cumulative) return this.replace(piece);
    this.#latest = repeats ? piece : undefined;
    this.#scan(piece);
  }

  replace(text: string): void {
    this.#text = '';
    this.#depth = 0;
    this.closed = this.#inString = this.#escaped = false;
    this.#latest = text.trimStart().startsWith('{') ? text : undefined;
    this.#scan(text);
  }

  get isBlank(): boolean {
    return this.#text.length < 16 && /^\s*(\{\s*\}\s*|null)?$/.test(this.#text);
  }

  /** Some proxies encode the arguments a second time, as a string. */
  get text(): string {
    if (this.isBlank) return '{}';
    const inner = this.#text.startsWith('"') ? parseJson(this.#text) : undefined;
    return typeof inner === 'string' ? inner : this.#text;
  }

  /** A proxy that repeats a call may space or order it differently. */
  equals(other: Arguments): boolean {
    return isDeepStrictEqual(parseJson(this.text) ?? this.text, parseJson(other.text));
  }

  #scan(piece: string): void {
    this.#text += piece;
    if (this.#text.length > MOST_REPLY_MB * 1e6) throw new Oversized('a tool call');
    for (let at = 0; at < piece.length && !this.closed; at++) {
      const character = piece[at];
      if (this.#escaped) this.#escaped = false;
      else if (character === '"') this.#inString = !this.#inString;
      else if (this.#inString) this.#escaped = character === '\\';
      else if (character === '{') this.#depth++;
      else if (character === '}') this.closed = --this.#depth === 0;
    }
  }
}
