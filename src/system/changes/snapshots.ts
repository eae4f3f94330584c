// The files as they were before and after each change, stored once per content beside the conversation's log.
import { createHash, randomUUID } from 'node:crypto';
import { mkdir, readdir, readFile, rename, rm, stat, utimes, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Conversation } from '../../core/conversation';
import { ifMissing } from '../errors';
import type { Content } from '../files/content';
import { exclusively } from '../files/exclusive';

const MOST_BYTES = 1024 ** 3;
/** A name is a hash, then the permission bits or `link`. */
const NAME = /^([0-9a-f]{32})(?:\.([0-7]+|link))?$/;

const hashOf = (bytes: Buffer): string => createHash('sha256').update(bytes).digest('hex').slice(0, 32);

export class Snapshots {
  /** Known once the folder has been measured. */
  #bytes?: number;

  constructor(
    private readonly dir: string,
    private readonly mostBytes = MOST_BYTES,
  ) {}

  async save(content: Content | null): Promise<string | null> {
    if (!content) return null;
    const hash = hashOf(content.bytes);
    await exclusively([this.dir], () => this.#store(join(this.dir, hash), content.bytes));
    const kind = content.link ? 'link' : content.mode?.toString(8);
    return kind === undefined ? hash : `${hash}.${kind}`;
  }

  /** Throws when the snapshot is gone or damaged, which must never be taken for "no file". */
  async load(name: string | null): Promise<Content | null> {
    if (name === null) return null;
    const [, hash, kind] = NAME.exec(name) ?? [];
    const bytes = hash && (await readFile(join(this.dir, hash)).catch(ifMissing));
    if (!bytes || hashOf(bytes) !== hash)
      throw new Error('Its snapshot is missing. A conversation keeps the latest 1 GB of them.');
    return kind === 'link' ? { bytes, link: true } : { bytes, mode: kind === undefined ? undefined : parseInt(kind, 8) };
  }

  async #store(path: string, bytes: Buffer): Promise<void> {
    const now = new Date();
    if ((await stat(path).catch(ifMissing))?.size === bytes.length) return utimes(path, now, now);
    if (this.#bytes === undefined || this.#bytes + bytes.length > this.mostBytes)
      this.#bytes = await this.#makeRoom(bytes.length);
    const temporary = join(this.dir, randomUUID());
    await writeFile(temporary, bytes, { mode: 0o600 });
    await rename(temporary, path);
    this.#bytes += bytes.length;
  }

  /** Drops the least recently used, with a tenth to spare so that it is seldom needed. Returns the bytes that stay. */
  async #makeRoom(needed: number): Promise<number> {
    await mkdir(this.dir, { recursive: true, mode: 0o700 });
    const paths = (await readdir(this.dir)).map((name) => join(this.dir, name));
    const files = await Promise.all(paths.map(async (path) => ({ path, stats: await stat(path) })));
    let total = files.reduce((sum, { stats }) => sum + stats.size, 0);
    if (total + needed <= this.mostBytes) return total;
    for (const { path, stats } of files.sort((a, b) => a.stats.mtimeMs - b.stats.mtimeMs)) {
      if (total + needed <= 0.9 * this.mostBytes) break;
      await rm(path, { force: true });
      total -= stats.size;
    }
    return total;
  }
}

const stores = new WeakMap<Conversation, Snapshots>();

export function snapshotsOf(conversation: Conversation): Snapshots {
  const store = stores.get(conversation) ?? new Snapshots(join(conversation.log.file.dir, 'snapshots'));
  stores.set(conversation, store);
  return store;
}
