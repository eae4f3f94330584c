import { createHash } from 'node:crypto';
import {
  closeSync,
  existsSync,
  fdatasync,
  ftruncateSync,
  mkdirSync,
  openSync,
  readSync,
  renameSync,
  writeFileSync,
  writeSync,
} from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import type { ConversationSummary, LogFile } from '../core/storage';
import type { Event } from '../protocol/events';
import { codeOf } from './errors';
import { lock } from './lock';
import { forgetRealFolders } from './policy/paths';

export const LOG_NAME = 'log.jsonl';
export const SUMMARY_NAME = 'summary.json';

/** Many turns end together in a wide tree, and one flush serves them all. */
const SYNC_DELAY_MS = 25;

/** Events are written with one synchronous call, which survives the death of the process; the flush is for that of the machine. */
export class JsonlFile implements LogFile {
  readonly outputs: string;
  /** Where each line starts, and then where the next will. */
  offsets = [0];
  /** Bytes after the last whole event, which the next write replaces. */
  torn = false;
  /** The last event lacks its line break, which the next write supplies. */
  unterminated = false;
  #fd?: number;
  #unlock?: () => void;
  #closed = false;
  #summary?: ConversationSummary;
  #timer?: ReturnType<typeof setTimeout>;
  #syncing: Promise<void> = Promise.resolve();

  constructor(
    readonly dir: string,
    private readonly temp: string,
  ) {
    this.outputs = join(dir, 'outputs');
  }

  scratch(agent: string): string {
    return join(this.temp, agent);
  }

  /** Takes the lock, and opens or creates the log. */
  attach(): number {
    if (this.#closed) throw new Error('The conversation is closed.');
    if (this.#fd !== undefined) return this.#fd;
    mkdirSync(this.dir, { recursive: true, mode: 0o700 });
    this.#unlock ??= lock(this.dir);
    return (this.#fd = openSync(join(this.dir, LOG_NAME), 'a+', 0o600));
  }

  append(events: readonly Event[]): void {
    const fd = this.attach();
    let end = this.offsets.at(-1) ?? 0;
    const lines = events.map((event, k) => `${k === 0 && this.unterminated ? '\n' : ''}${JSON.stringify(event)}\n`);
    const bytes = Buffer.from(lines.join(''));
    if (this.torn) ftruncateSync(fd, end);
    this.torn = true;
    for (let written = 0; written < bytes.length;) written += writeSync(fd, bytes, written);
    this.torn = this.unterminated = false;
    for (const line of lines) this.offsets.push((end += lines.length === 1 ? bytes.length : Buffer.byteLength(line)));
  }

  read(seq: number): Event {
    const [start, end] = [this.offsets[seq - 1], this.offsets[seq]];
    if (start === undefined || end === undefined) throw new Error(`The log has no event ${seq}.`);
    const bytes = Buffer.allocUnsafe(end - start);
    readSync(this.attach(), bytes, 0, bytes.length, start);
    return JSON.parse(bytes.toString().trim()) as Event;
  }

  save(data: string | Uint8Array, extension: string): string {
    const path = join(this.outputs, `${createHash('sha256').update(data).digest('hex').slice(0, 16)}.${extension}`);
    if (existsSync(path)) return path;
    mkdirSync(this.outputs, { recursive: true, mode: 0o700 });
    replace(path, data);
    return path;
  }

  sync(summary: ConversationSummary): void {
    this.#summary = summary;
    this.#timer ??= setTimeout(() => this.#flush(), SYNC_DELAY_MS);
  }

  async close(): Promise<void> {
    if (this.#closed) return;
    this.#flush();
    this.#closed = true;
    forgetRealFolders([this.dir, this.temp]);
    try {
      this.#unlock?.();
    } catch (error) {
      if (codeOf(error) !== 'ENOENT') throw error;
    } finally {
      await this.#syncing;
      if (this.#fd !== undefined) closeSync(this.#fd);
    }
  }

  #flush(): void {
    const [fd, summary] = [this.#fd, this.#summary];
    clearTimeout(this.#timer);
    this.#timer = this.#summary = undefined;
    if (fd === undefined || !summary || this.#closed) return;
    this.#syncing = this.#syncing
      .then(() => promisify(fdatasync)(fd))
      .then(() => replace(join(this.dir, SUMMARY_NAME), JSON.stringify(summary)))
      // The summary can be rebuilt, and a failing disk is reported by the next write.
      .catch(() => undefined);
  }
}

function replace(path: string, data: string | Uint8Array): void {
  writeFileSync(`${path}.part`, data, { mode: 0o600 });
  renameSync(`${path}.part`, path);
}
