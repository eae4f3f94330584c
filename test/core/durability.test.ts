import { appendFileSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import type { Conversation } from '../../src/sdk';
import { useHarness } from '../support/harness';
import { byTag, call, gate, hold, silence } from '../support/model';
import { child, occurrences, probe, statuses } from './support';

const logOf = (conversation: Conversation) => join(conversation.log.file.dir, 'log.jsonl');

test('after a reload the states are true, a result arrives once, and a cut tool is not run again', async () => {
  const tool = probe();
  const asker = probe({ name: 'asker', access: () => [{ kind: 'read', path: '/etc/hostname' }] });
  const { conversation, model, waitFor, newHarness } = await useHarness(
    byTag({
      lead: [[child('done'), child('busy'), child('asking')], 'Waiting.', 'Merged.'],
      done: ['Result done'],
      busy: [call('probe', { name: 'slow', hold: true }), ({ results }) => results[0]!],
      asking: [call('asker', { name: 'outside' }), ({ results }) => results[0]!],
    }),
    { plugins: { ...tool.plugins, ...asker.plugins }, host: { interactive: true } },
  );
  await conversation.send('Go.');
  await Promise.all([
    waitFor('ended'),
    waitFor('asked'),
    waitFor('turn-end', ({ agent }) => agent === 'lead'),
    waitFor('begin', ({ agent }) => agent === 'a2'),
  ]);
  await conversation.close();
  appendFileSync(logOf(conversation), '{"seq":99,"type":"mess');

  const reopened = await newHarness().open(conversation.id);
  expect(statuses(reopened)).toEqual({ Lead: 'stopped', done: 'done', busy: 'stopped', asking: 'stopped' });
  expect([reopened.state.cutShort, reopened.state.requests.size]).toEqual([true, 0]);
  reopened.subscribe((event) => event.type === 'asked' && reopened.answer(event.seq, { decision: 'allow' }));
  await reopened.resume();
  await reopened.idle();

  const { text } = model.from('lead').at(-1)!;
  expect(reopened.result()!.text).toBe('Merged.');
  expect(['Result done', 'its outcome is unknown', 'ran outside'].map((part) => occurrences(text, part))).toEqual([1, 1, 1]);
  expect([tool.runs, asker.runs, model.from('done').length]).toEqual([['slow'], ['outside'], 1]);
});

test('a parent that was waiting goes on waiting, for a child and for a job', async () => {
  let reopenedYet = false;
  const answer = (text: string) => () => (reopenedYet ? text : silence());
  const { conversation, model, newHarness, waitFor } = await useHarness(
    byTag({
      lead: [
        [child('J', { run_in_background: true }, 'subagent_fork'), child('A', { run_in_background: false })],
        'Seen.',
        'Seen.',
      ],
      A: [call('job_list'), answer('Result A')],
      J: [answer('Result J')],
    }),
  );
  await conversation.send('Go.');
  await Promise.all([
    model.waitFor(({ tag, step }) => tag === 'A' && step === 1),
    model.waitFor('J'),
    waitFor('step-end', ({ agent }) => agent === 'lead'),
  ]);
  await conversation.close();
  reopenedYet = true;
  const reopened = await newHarness().open(conversation.id);
  await reopened.resume();
  await reopened.idle();
  expect(reopened.state.agents.size).toBe(3);
  expect(model.from('A').map(({ step }) => step)).toEqual([0, 1, 1]);
  expect(['Result A', 'Result J'].map((part) => occurrences(model.from('lead').at(-1)!.text, part))).toEqual([1, 1]);
});

test('a tree that was cut short can be stopped without a request', async () => {
  const { conversation, model, newHarness } = await useHarness(
    byTag({ lead: [child('A', { run_in_background: false })], A: [silence()] }),
  );
  await conversation.send('Go.');
  await model.waitFor('A');
  await conversation.close();
  const reopened = await newHarness().open(conversation.id);
  reopened.stop();
  await expect.poll(() => reopened.state.open).toBe(0);
  expect([statuses(reopened), model.requests.length]).toEqual([{ Lead: 'stopped', A: 'stopped' }, 2]);
});

test('a child takes messages after a restart, at its own depth', async () => {
  const { conversation, model, newHarness } = await useHarness(
    byTag({
      lead: [child('A', { run_in_background: false }), 'Done.', 'Seen.'],
      A: ['a', child('G'), 'It was refused.'],
    }),
    { settings: { maxDepth: 1 } },
  );
  await conversation.run('Go.');
  await conversation.close();
  const reopened = await newHarness().open(conversation.id);
  await reopened.send('Delegate.', 'a1');
  await reopened.idle();
  expect(model.from('A')[2]!.results[0]).toContain('maxDepth');
});

test('a full disk suspends the tree with a message, and it resumes once there is room', async () => {
  const full = gate();
  const { conversation, model } = await useHarness(
    byTag({ lead: [child('A', { run_in_background: false }), 'Done.'], A: [[hold(full), 'Result A']] }),
  );
  const answer = conversation.run('Go.');
  await model.waitFor('A');
  const append = vi.spyOn(conversation.log.file, 'append').mockImplementation(() => {
    throw new Error('ENOSPC: no space left on device, write');
  });
  full.open();
  await expect(answer).rejects.toThrow(/cannot write to .*no space left/);
  await expect(conversation.send('Hello?')).rejects.toThrow('no space left');
  append.mockRestore();
  await conversation.resume();
  await conversation.idle();
  expect(conversation.result()!.text).toBe('Done.');
  expect(occurrences(model.from('lead').at(-1)!.text, 'Result A')).toBe(1);
});

test('a damaged log and a newer format are refused with the reason, and left as they are', async () => {
  const { conversation, newHarness } = await useHarness(() => 'Hello.');
  await conversation.run('Hi.');
  await conversation.close();
  const good = readFileSync(logOf(conversation), 'utf8');
  const cases = [
    [good.replace('"type":"turn"', '"type":"turn'), /damaged at line 4/],
    [good.replace(/.*"type":"turn".*\n/, ''), /event 4 is missing/],
    [good.replace('"format":1', '"format":2'), /format 2.*Update Shoal/],
  ] as const;
  for (const [text, message] of cases) {
    writeFileSync(logOf(conversation), text);
    await expect(newHarness().open(conversation.id)).rejects.toThrow(message);
    expect(readFileSync(logOf(conversation), 'utf8')).toBe(text);
  }
});

test('a log that an editor saved with a BOM, CRLF, blank lines and no last line break still opens and goes on', async () => {
  const { conversation, newHarness, model } = await useHarness(() => 'Héllo.');
  await conversation.run('Hi.');
  await conversation.close();
  writeFileSync(logOf(conversation), `\uFEFF${readFileSync(logOf(conversation), 'utf8').replaceAll('\n', '\r\n\r\n').trim()}`);
  const reopened = await newHarness().open(conversation.id);
  expect(reopened.state.seq).toBe(conversation.state.seq);
  await reopened.run('Again.');
  await reopened.close();
  expect((await newHarness().open(conversation.id)).state.seq).toBe(reopened.state.seq);
  expect(model.requests[1]!.text).toMatch(/Hi\.\nHéllo\.\nAgain\.$/);
});

test('conversations are private, have one writer, and can be listed, renamed and deleted', async () => {
  const { conversation, harness, newHarness } = await useHarness(() => 'Hello.');
  expect(await harness.list()).toEqual([]);
  await conversation.run('The first.');
  expect([statSync(conversation.log.file.dir).mode & 0o777, statSync(logOf(conversation)).mode & 0o777]).toEqual([0o700, 0o600]);
  const other = newHarness();
  await expect(other.open(conversation.id)).rejects.toThrow('open in another window');
  await expect(other.delete(conversation.id)).rejects.toThrow('open in another window');

  conversation.rename('Renamed');
  await conversation.close();
  const second = other.create();
  await second.run('The second.');
  await second.close();
  const titles = async () => (await other.list()).map(({ title }) => title);
  expect(await titles()).toEqual(['The second.', 'Renamed']);
  rmSync(join(conversation.log.file.dir, 'summary.json'));
  expect(await titles()).toEqual(['The second.', 'Renamed']);
  await other.delete(conversation.id);
  expect(await titles()).toEqual(['The second.']);
});
