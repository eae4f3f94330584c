// The fixture was written by Shoal, with its folders then renamed. It stands for what users have on disk, so never regenerate it.
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { statusOf } from '../../src/protocol/tree';
import { turnChanges } from '../../src/system/changes/undo';
import { useHarness } from '../support/harness';
import { byTag } from '../support/model';
import { occurrences } from './support';

const FIXTURE = join(import.meta.dirname, '../fixtures/format-1');

test('a conversation stored in format 1 opens whole, and goes on', async () => {
  const {
    harness,
    conversation: blank,
    workspace,
    model,
  } = await useHarness(byTag({ slow: ['The slow result.'], last: ['Finished.'], reader: ['Still one fish.'] }), {
    files: { 'notes.txt': 'herring\n' },
  });
  const stored = readFileSync(join(FIXTURE, 'log.jsonl'), 'utf8');
  const { id } = JSON.parse(stored.slice(0, stored.indexOf('\n')));
  const dir = join(dirname(blank.log.file.dir), id);
  cpSync(FIXTURE, dir, { recursive: true });
  const escaped = (path: string) => JSON.stringify(path).slice(1, -1);
  const moved = stored
    .replaceAll('/workspace/', escaped(join(workspace, '/')))
    .replaceAll('"/workspace"', JSON.stringify(workspace));
  writeFileSync(join(dir, 'log.jsonl'), moved);

  expect(await harness.list()).toMatchObject([{ id, title: 'A survey of fish' }]);
  const conversation = await harness.open(id);
  const { state, log } = conversation;
  const types = new Set(Array.from({ length: state.seq }, (_, k) => log.read(k + 1).type));
  expect([state.seq, types.size, state.cutShort]).toEqual([226, 33, true]);
  expect([...state.agents.values()].map((agent) => statusOf(state, agent)).join(' ')).toBe(
    'stopped done done done done stopped done stopped',
  );
  expect([...state.jobs.values()].map(({ status }) => status)).toEqual(['done', 'done']);
  expect(state.spent).toMatchObject({ input: 55_622, cached: 45_477, output: 290 });

  await conversation.resume();
  await conversation.idle();
  expect(model.requests.map(({ tag, step }) => `${tag} ${step}`)).toEqual(['slow 1', 'last 1']);
  const { text } = model.requests[1]!;
  expect(text).toMatch(/Never touch the nets[^]*Rename the fish[^]*Baltic[^]*ralph: complete[^]*One more/);
  expect(['The slow result.', 'A mistake.', 'Surveyed.'].map((part) => occurrences(text, part))).toEqual([1, 0, 0]);
  expect(conversation.result()!.text).toBe('Finished.');

  await turnChanges(conversation, { agent: 'lead', path: join(workspace, 'notes.txt') }, 'redo');
  expect(readFileSync(join(workspace, 'notes.txt'), 'utf8')).toBe('sardine\n');
  await conversation.send('Look again.', 'a1');
  await conversation.idle();
  expect(model.from('reader')[0]!.text).toMatch(/herring[^]*The notes list one fish[^]*Look again/);
});
