import { createHash, randomBytes } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { readdir, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { setImmediate as breathe } from 'node:timers/promises';
import type { Host } from '../core/host';
import type { ConversationSummary, LogFile, Storage } from '../core/storage';
import type { Event } from '../protocol/events';
import { apply } from '../protocol/fold';
import { emptyState } from '../protocol/state';
import { codeOf, ifMissing } from './errors';
import { lock } from './lock';
import { JsonlFile, LOG_NAME, SUMMARY_NAME } from './log-file';

const SUMMARIES_PER_BREATH = 200;

const isFull = (error: unknown): boolean => ['ENOSPC', 'EDQUOT', 'EFBIG'].includes(codeOf(error) ?? '');

/** `<data folder>/conversations/<workspace>/<id>/`, so that listing reads only one workspace's conversations. */
export class FileStorage implements Storage {
  constructor(private readonly host: Host) {}

  create(): { id: string; file: LogFile } {
    const id = `${new Date().toISOString().slice(0, 19).replace(/\D/g, '')}-${randomBytes(4).toString('hex')}`;
    return { id, file: new JsonlFile(this.#dir(id), this.#temp(id)) };
  }

  async open(id: string, replay: (event: Event) => void): Promise<LogFile> {
    const file = new JsonlFile(this.#dir(id), this.#temp(id));
    const path = join(file.dir, LOG_NAME);
    if (!existsSync(path)) throw new Error(`There is no conversation ${id} for this folder.`);
    const { readLog } = await import('./log-reader');
    try {
      file.attach();
      return Object.assign(file, await readLog(path, replay));
    } catch (error) {
      await file.close();
      if (!isFull(error)) throw error;
      throw new Error(`There is no room to lock ${file.dir}. Nothing is lost: free some space, then open it again.`, {
        cause: error,
      });
    }
  }

  async list(): Promise<ConversationSummary[]> {
    const summaries: ConversationSummary[] = [];
    const ids = (await readdir(this.#workspace()).catch(ifMissing)) ?? [];
    for (const [k, id] of ids.entries()) {
      if (k % SUMMARIES_PER_BREATH === SUMMARIES_PER_BREATH - 1) await breathe();
      const summary = this.#stored(id) ?? (await this.#rebuilt(id));
      if (summary) summaries.push(summary);
    }
    return summaries.sort((a, b) => b.updatedAt - a.updatedAt);
  }

  async delete(id: string): Promise<void> {
    const dir = this.#dir(id);
    if (!existsSync(dir)) return;
    try {
      lock(dir);
    } catch (error) {
      // Nobody holds it, and deleting is how room is made.
      if (!isFull(error)) throw error;
    }
    for (const folder of [this.#temp(id), dir]) await rm(folder, { recursive: true, force: true, maxRetries: 3 });
  }

  #workspace(): string {
    const key = createHash('sha256').update(this.host.roots[0] ?? '');
    return join(this.host.dataDir, 'conversations', key.digest('hex').slice(0, 12));
  }

  #dir(id: string): string {
    if (!/^[\w-]+$/.test(id)) throw new Error(`"${id}" is not a conversation's id.`);
    return join(this.#workspace(), id);
  }

  /** Short, because programs put sockets in their temporary folder, and a socket's path has at most 104 bytes. */
  #temp(id: string): string {
    return join(this.host.dataDir, 'tmp', id.slice(-8));
  }

  #stored(id: string): ConversationSummary | undefined {
    try {
      // For a thousand small files, this is several times faster than the thread pool.
      const summary = JSON.parse(readFileSync(join(this.#dir(id), SUMMARY_NAME), 'utf8')) as ConversationSummary;
      return typeof summary.title === 'string' && typeof summary.updatedAt === 'number' ? { ...summary, id } : undefined;
    } catch {
      return undefined;
    }
  }

  /** A damaged log is listed too: opening it says what is wrong. */
  async #rebuilt(id: string): Promise<ConversationSummary | undefined> {
    const path = join(this.#workspace(), id, LOG_NAME);
    const stats = await stat(path).catch(ifMissing);
    if (!stats?.size) return undefined;
    const { readLog } = await import('./log-reader');
    const state = emptyState();
    await readLog(path, (event) => apply(state, event)).catch(() => undefined);
    return { id, title: state.title || id, cwd: state.cwd, updatedAt: state.updatedAt || stats.mtimeMs };
  }
}
