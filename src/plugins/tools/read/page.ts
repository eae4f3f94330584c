import { plural } from '../../../protocol/text';

export interface Range {
  offset?: number;
  limit?: number;
  /** Where to start in the first line, from 1: the way through a line that is longer than a page. */
  column?: number;
}

const DEFAULT_LINES = 2000;

function counted(name: string, value: number | undefined, otherwise: number): number {
  if (value !== undefined && (!Number.isInteger(value) || value < 0))
    throw new Error(`${name} must be a whole number from 1, not ${value}.`);
  return value || otherwise;
}

/** Numbers the lines of a range within `room` characters. It holds one page at most, however long the text or its lines. */
export async function page(chunks: Iterable<string> | AsyncIterable<string>, range: Range, room: number): Promise<string> {
  const first = counted('offset', range.offset, 1);
  const end = first + counted('limit', range.limit, DEFAULT_LINES);
  const column = counted('column', range.column, 1);
  const lines: string[] = [];
  const upTo = (number: number): string => `${lines.join('\n')}\n[More follows: go on with offset=${number}.]`;
  let skip = column - 1;
  let number = 1;
  let line = '';
  let begun = false;

  for await (const chunk of chunks) {
    for (let at = 0; at < chunk.length;) {
      if (number === end) return upTo(number);
      const newline = chunk.indexOf('\n', at);
      const stop = newline < 0 ? chunk.length : newline;
      if (number >= first) {
        const skipped = Math.min(skip, stop - at);
        skip -= skipped;
        line += chunk.slice(at + skipped, stop);
        if (line.length > room) {
          if (lines.length > 0) return upTo(number);
          const part = line.slice(0, room).replace(/[\uD800-\uDBFF]$/, '');
          return `${number}\t${part}\n[This line goes on: go on with offset=${number} and column=${column + part.length}.]`;
        }
      }
      at = stop + 1;
      begun = newline < 0;
      if (begun) break;
      if (number >= first) {
        const numbered = `${number}\t${line.endsWith('\r') ? line.slice(0, -1) : line}`;
        lines.push(numbered);
        room -= numbered.length + 1;
        line = '';
        skip = 0;
      }
      number++;
    }
  }
  if (begun && number >= first) lines.push(`${number}\t${line}`);
  const total = begun ? number : number - 1;
  if (total === 0) return '(empty file)';
  if (lines.length === 0) throw new Error(`offset ${first} is past the end: the file has ${plural(total, 'line')}.`);
  return lines.join('\n');
}
