/**
 * Splits a program's output into lines as it arrives.
 * `readline` has no bound, and in newer versions of Node it also splits at U+2028, which JSON leaves unescaped.
 */
export class Lines {
  /** The line that has not ended yet. Whoever reads bounds its length. */
  partial = '';

  constructor(private readonly separator = '\n') {}

  /** The lines that `text` completes. */
  push(text: string): string[] {
    const lines = text.split(this.separator);
    lines[0] = this.partial + lines[0];
    this.partial = lines.pop() ?? '';
    return lines;
  }
}
