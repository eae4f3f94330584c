const KEPT_CHARS = 16_000;

/** The end of a stream of output. */
export class Tail {
  /** How many characters have gone by. */
  length = 0;
  #kept = '';

  push(text: string): void {
    this.length += text.length;
    this.#kept += text;
    if (this.#kept.length > 2 * KEPT_CHARS) this.#kept = this.#kept.slice(-KEPT_CHARS);
  }

  /** What came after the first `from` characters, as far as it is kept. */
  since(from = 0): string {
    const wanted = this.length - from;
    if (wanted <= 0) return '';
    const text = this.#kept.slice(-Math.min(wanted, KEPT_CHARS)).toWellFormed();
    return wanted > KEPT_CHARS ? `[${wanted - KEPT_CHARS} earlier characters left out]\n${text}` : text;
  }
}
