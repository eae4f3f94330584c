import { spawnSync } from 'node:child_process';
import { linkSync, readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { hostname, uptime } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { Locked } from '../../src/core/storage';
import type { Event } from '../../src/protocol/events';
import { apply } from '../../src/protocol/fold';
import { emptyState } from '../../src/protocol/state';
import { lock } from '../../src/system/lock';
import { JsonlFile, LOG_NAME } from '../../src/system/log-file';
import { readLog } from '../../src/system/log-reader';
import { useFolder } from '../support/fixtures';
import { useHarness } from '../support/harness';

vi.mock('node:fs', async (original) => {
  const fs = await original<typeof import('node:fs')>();
  return { ...fs, linkSync: vi.fn(fs.linkSync) };
});

const groups = fc.array(fc.array(fc.string({ unit: 'binary', maxLength: 30 }), { minLength: 1, maxLength: 3 }), { maxLength: 6 });

async function written(titles: string[][]) {
  const file = new JsonlFile(useFolder(), '');
  let seq = 1;
  const all: Event[][] = [
    [{ type: 'conversation', seq, at: 0, format: 1, id: 'c' }],
    ...titles.map((group) =>
      group.map((title, k): Event => ({ type: 'renamed', seq: ++seq, at: 0, title, more: k < group.length - 1 || undefined })),
    ),
  ];
  const ends = all.map((group) => (file.append(group), file.offsets.at(-1)!));
  expect(all.flat().map((event) => file.read(event.seq))).toEqual(all.flat());
  await file.close();
  return { all, ends, dir: file.dir, path: join(file.dir, LOG_NAME) };
}

test('a log cut at any byte gives its whole groups, and can be written on', async () => {
  const property = fc.asyncProperty(groups, fc.nat(), async (titles, cut) => {
    const { all, ends, dir, path } = await written(titles);
    const size = ends[0]! + (cut % (ends.at(-1)! - ends[0]! + 1));
    truncateSync(path, size);
    // A group that lacks only its last line break is whole.
    const kept = all.filter((_, k) => ends[k]! - 1 <= size).flat();
    const file = Object.assign(new JsonlFile(dir, ''), await readLog(path, () => undefined));
    const next: Event = { type: 'budget', seq: kept.length + 1, at: 0 };
    file.append([next]);
    expect([...kept, next].map(({ seq }) => file.read(seq))).toEqual([...kept, next]);
    await file.close();
    const read: Event[] = [];
    await readLog(path, (event) => read.push(event));
    expect(read).toEqual([...kept, next]);
  });
  await fc.assert(property, { seed: 1, numRuns: 100 });
});

test('a log with any bytes changed either opens or names the trouble, and is never altered', async () => {
  const edits = fc.array(fc.tuple(fc.nat(), fc.nat(255)), { minLength: 1, maxLength: 4 });
  const property = fc.asyncProperty(groups, edits, async (titles, changes) => {
    const { path } = await written(titles);
    const bytes = readFileSync(path);
    for (const [at, value] of changes) bytes[at % bytes.length] = value;
    writeFileSync(path, bytes);
    const state = emptyState();
    const outcome = await readLog(path, (event) => apply(state, event)).then(() => 'opened', String);
    expect(outcome).toMatch(/opened|damaged at line \d+|holds no conversation|Update Shoal/);
    expect(readFileSync(path)).toEqual(bytes);
  });
  await fc.assert(property, { seed: 2, numRuns: 200 });
});

test('a lock is not won by a process that stalled while others took it in turn', () => {
  const dir = useFolder();
  vi.mocked(linkSync).mockImplementationOnce((draft, mine) => {
    const owner = readFileSync(draft);
    lock(dir)();
    lock(dir)();
    lock(dir);
    writeFileSync(draft, owner);
    linkSync(draft, mine);
  });
  expect(() => lock(dir)).toThrow(Locked);
});

test('with no room for a lock, a conversation says why it cannot open, and can still be deleted', async () => {
  const { conversation, harness } = await useHarness(() => 'Hello.');
  await conversation.run('Hi.');
  await conversation.close();
  const full = () => {
    throw Object.assign(new Error('no space left on device'), { code: 'ENOSPC' });
  };
  vi.mocked(linkSync).mockImplementationOnce(full).mockImplementationOnce(full);
  await expect(harness.open(conversation.id)).rejects.toThrow('free some space');
  await harness.delete(conversation.id);
  expect(await harness.list()).toEqual([]);
});

test('a lock is refused while held, and taken at once when released or when its owner is dead', () => {
  const dir = useFolder();
  const release = lock(dir);
  expect(() => lock(dir)).toThrow(Locked);
  release();
  lock(dir);
  const { pid } = spawnSync(process.execPath, ['-e', '']);
  writeFileSync(join(dir, 'lock.2'), JSON.stringify({ pid, host: hostname(), bootedAt: Date.now() - 1000 * uptime() }));
  lock(dir);
  expect(() => lock(dir)).toThrow(`process ${process.pid}`);
});
