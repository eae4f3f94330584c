import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createWriteStream, mkdirSync, type WriteStream } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Readable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { StringDecoder } from 'node:string_decoder';
import stripAnsi from 'strip-ansi';
import { inert, messageOf } from '../../protocol/text';

/** A runaway command must not fill the disk. */
const MOST_FILE_MB = 512;
const HEAD_SHARE = 1 / 3;
const SHOW_EVERY_MS = 50;
const MOST_SHOWN_BYTES = 32_768;

/** Without colours, and with only the last state of a line that was redrawn. */
function readable(text: string): string {
  const lines = stripAnsi(text).split('\n');
  return inert(lines.map((line) => line.split('\r').findLast(Boolean) ?? '').join('\n'));
}

/** The last `limit` bytes of what it is given. */
class Window {
  #chunks: Buffer[] = [];
  /** All that it was given. */
  size = 0;
  #held = 0;

  constructor(private readonly limit: number) {}

  push(chunk: Buffer): void {
    this.size += chunk.length;
    this.#held += chunk.length;
    this.#chunks.push(chunk);
    while (this.#held - (this.#chunks[0]?.length ?? 0) >= this.limit) this.#held -= this.#chunks.shift()?.length ?? 0;
  }

  bytes(): Buffer {
    return Buffer.concat(this.#chunks).subarray(-this.limit);
  }
}

/** A command's output in bounded memory: all of it up to `limit` bytes, and beyond that its head and tail, with the whole in a file. */
export class Output {
  readonly #tail: Window;
  #head?: Buffer;
  #file?: WriteStream;
  #fileProblem?: string;
  #unshown = new Window(MOST_SHOWN_BYTES);
  readonly #decoder = new StringDecoder();
  #timer?: ReturnType<typeof setTimeout>;

  constructor(
    private readonly limit: number,
    private readonly folder: string,
    private readonly show?: (text: string) => void,
  ) {
    this.#tail = new Window(limit);
  }

  get path(): string | undefined {
    return this.#file?.path as string | undefined;
  }

  /** Where the whole is, once it is too long to keep. */
  get whereabouts(): string | undefined {
    if (!this.#head) return undefined;
    const size = `${this.#tail.size} bytes of output`;
    return this.#fileProblem ? `${size}; ${this.#fileProblem}` : `all ${size} are in ${this.path}`;
  }

  /** Slows the stream down to the pace of the disk. */
  async take(stream: Readable): Promise<void> {
    try {
      for await (const chunk of stream as AsyncIterable<Buffer>) {
        const saving = this.#tail.size + chunk.length > this.limit ? this.#save(chunk) : undefined;
        this.#tail.push(chunk);
        this.#unshown.push(chunk);
        this.#timer ??= setTimeout(() => this.#flush(), SHOW_EVERY_MS);
        await saving;
      }
    } catch {
      // The stream was closed on a stray process that held it open.
    }
  }

  async finish(): Promise<string> {
    this.#flush();
    if (this.#file) await finished(this.#file.end()).catch((error: unknown) => this.#fail(error));
    if (!this.#head) return readable(this.#tail.bytes().toString());
    // Each cut moves to the end of a line, when one is near.
    const head = this.#head.toString().replace(/\n[^\n]{0,300}$|\ufffd$/, '');
    const tail = this.#tail
      .bytes()
      .subarray(this.#head.length)
      .toString()
      .replace(/^[^\n]{0,300}\n|^\ufffd+/, '');
    return `${readable(head)}\n[… cut; ${this.whereabouts} …]\n${readable(tail)}`;
  }

  async #save(chunk: Buffer): Promise<void> {
    if (this.#fileProblem) return;
    try {
      if (!this.#file) {
        chunk = Buffer.concat([this.#tail.bytes(), chunk]);
        this.#head = Buffer.from(chunk.subarray(0, Math.floor(this.limit * HEAD_SHARE)));
        const path = join(this.folder, `command-${randomBytes(4).toString('hex')}.log`);
        mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
        this.#file = createWriteStream(path, { mode: 0o600, highWaterMark: 2 ** 20 }).on('error', (error) => this.#fail(error));
      }
      if (this.#tail.size > MOST_FILE_MB * 2 ** 20) this.#fileProblem = `the first ${MOST_FILE_MB} MB are in ${this.path}`;
      else if (!this.#file.write(chunk)) await once(this.#file, 'drain');
    } catch (error) {
      this.#fail(error);
    }
  }

  #fail(error: unknown): void {
    this.#fileProblem ??= `it could not be saved (${messageOf(error)})`;
  }

  #flush(): void {
    clearTimeout(this.#timer);
    const [bytes, { size }] = [this.#unshown.bytes(), this.#unshown];
    this.#timer = undefined;
    this.#unshown = new Window(MOST_SHOWN_BYTES);
    const gap =
      size > bytes.length ? `\n[… ${size - bytes.length} bytes not shown${this.path ? `; see ${this.path}` : ''} …]\n` : '';
    if (size > 0) this.show?.(gap + readable(this.#decoder.write(bytes)));
  }
}
