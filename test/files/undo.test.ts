import {
  appendFileSync,
  chmodSync,
  existsSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { summarizeChanges } from '../../src/protocol/changes';
import { Snapshots } from '../../src/system/changes/snapshots';
import { turnChanges } from '../../src/system/changes/undo';
import { useFolder } from '../support/fixtures';
import { call } from '../support/model';
import { bash, edit, memoryEditor, move, numbered, remove, useAgents, write } from './support';

test('undoes one agent after a restart, keeps the others and the user, and redoes it', async () => {
  const agents = await useAgents({ files: { 'shared.txt': numbered(4), 'run.sh': 'run\n', 'b.txt': 'b\n' } });
  const { path, text } = agents;
  chmodSync(path('run.sh'), 0o755);
  symlinkSync('b.txt', path('link'));
  const a = await agents.child(
    'A',
    edit('shared.txt', 'line 1', 'A'),
    write('new/made.txt', 'x\ny\n'),
    remove('run.sh'),
    remove('link'),
  );
  const b = await agents.child('B', edit('shared.txt', 'line 2', 'B'), edit('b.txt', 'b', 'B'));
  await agents.as(a, edit('shared.txt', 'line 3', 'A again'));
  appendFileSync(path('shared.txt'), 'user\n');
  const conversation = await agents.restart();
  const files = (agent: string) => summarizeChanges(conversation.state, { agent }).files;
  expect(files(a)).toMatchObject([
    { path: path('shared.txt'), status: 'modified', added: 2, removed: 2 },
    { path: path('new/made.txt'), status: 'added', added: 2, removed: 0 },
    { path: path('run.sh'), status: 'deleted', added: 0, removed: 1 },
    { path: path('link'), status: 'deleted' },
  ]);

  expect(await turnChanges(conversation, { agent: a }, 'undo')).toMatchObject({ conflicts: [], failures: [] });
  expect([text('shared.txt'), text('b.txt')]).toEqual(['line 1\nB\nline 3\nline 4\nuser\n', 'B\n']);
  expect([existsSync(path('new')), statSync(path('run.sh')).mode & 0o777, readlinkSync(path('link'))]).toEqual([
    false,
    0o755,
    'b.txt',
  ]);
  expect([a, b].map((agent) => files(agent).every(({ undone }) => undone))).toEqual([true, false]);
  await agents.as(a);
  expect(agents.model.requests.at(-1)!.news).toContain('The user undid the changes that you made to');
  await agents.lead();
  expect(agents.model.requests.at(-1)!.news).toContain(`The user undid the changes that ${a} made to`);

  await turnChanges(conversation, { agent: a }, 'redo');
  expect([text('shared.txt'), text('new/made.txt'), existsSync(path('run.sh'))]).toEqual([
    'A\nB\nA again\nline 4\nuser\n',
    'x\ny\n',
    false,
  ]);
});

test('takes an agent with its descendants, a turn, or one file', async () => {
  const { lead, plan, conversation, path, workspace } = await useAgents();
  const start = (prompt: string) => call('subagent', { description: 'Write', prompt, run_in_background: false });
  await lead(write('first.txt', '1'));
  await lead(
    write('lead.txt', '2'),
    start(plan(write('child.txt', '3'), start(plan(write('grandchild.txt', '4')).prompt)).prompt),
  );
  const seq = conversation.state.userTurn;
  const left = async (scope: object, direction: 'undo' | 'redo') => {
    await turnChanges(conversation, scope, direction);
    return readdirSync(workspace).sort().join(' ');
  };
  expect(await left({ agent: 'a1' }, 'undo')).toBe('first.txt lead.txt');
  expect(await left({ seq }, 'undo')).toBe('first.txt');
  expect(summarizeChanges(conversation.state, { seq })).toMatchObject({ canUndo: false, canRedo: true });
  expect(await left({ seq, path: path('child.txt') }, 'redo')).toBe('child.txt first.txt');
});

test('leaves a file with a conflict alone, and both ends of its move', async () => {
  const { lead, conversation, path, text } = await useAgents({
    files: { 'a.txt': 'a\nb\nc\n', 'b.txt': 'b\n', 'from.txt': 'moved\n' },
  });
  await lead(
    edit('a.txt', 'a', 'A'),
    edit('a.txt', 'c', 'C'),
    edit('b.txt', 'b', 'B'),
    write('made.txt', 'x\n'),
    move('from.txt', 'to.txt'),
  );
  const mine = { 'a.txt': 'mine\nb\nC\n', 'made.txt': 'x\nmine\n', 'from.txt': 'another\n' };
  for (const [name, content] of Object.entries(mine)) writeFileSync(path(name), content);
  const { done, conflicts } = await turnChanges(conversation, {}, 'undo');
  expect([done, conflicts.sort()]).toEqual([[path('b.txt')], ['a.txt', 'from.txt', 'made.txt', 'to.txt'].map(path)]);
  expect([...Object.keys(mine), 'to.txt'].map(text)).toEqual([...Object.values(mine), 'moved\n']);
});

test('keeps unsaved typing, UTF-16, and line endings that the user converted', async () => {
  const unsaved = new Map<string, string>();
  const wide = (text: string) => Buffer.from(`\uFEFF${text}`, 'utf16le');
  const files = { 'a.txt': 'a\nb\n', 'b.txt': 'a\nb\n', 'wide.txt': wide('上\nb\n') };
  const { lead, conversation, path, text } = await useAgents({ files, host: { editor: memoryEditor(unsaved) } });
  await lead(edit('a.txt', 'a', 'A'), edit('b.txt', 'a', 'A'), edit('wide.txt', '上', '下'));
  unsaved.set(path('a.txt'), 'A\nb typed\n');
  writeFileSync(path('b.txt'), 'A\r\nb\r\n');
  writeFileSync(path('wide.txt'), wide('下\nb 上\n'));
  await turnChanges(conversation, {}, 'undo');
  expect([text('a.txt'), text('b.txt'), readFileSync(path('wide.txt'))]).toEqual([
    'a\nb typed\n',
    'a\r\nb\r\n',
    wide('上\nb 上\n'),
  ]);
});

test('a missing snapshot is an error, and deletes nothing', async () => {
  const { lead, conversation, text } = await useAgents({ files: { 'a.txt': 'a' } });
  await lead(edit('a.txt', 'a', 'A'), write('made.txt', 'made'));
  rmSync(join(conversation.log.file.dir, 'snapshots'), { recursive: true });
  const { failures } = await turnChanges(conversation, {}, 'undo');
  expect(failures).toMatchObject(Array(2).fill({ message: expect.stringContaining('snapshot is missing') }));
  expect([text('a.txt'), text('made.txt')]).toEqual(['A', 'made']);
});

test('does not follow a folder that has become a symlink', async () => {
  const { lead, conversation, path } = await useAgents({ files: { 'docs/a.txt': 'a' } });
  const elsewhere = useFolder();
  await lead(remove('docs'));
  symlinkSync(elsewhere, path('docs'));
  expect((await turnChanges(conversation, {}, 'undo')).failures).toHaveLength(1);
  expect(readdirSync(elsewhere)).toEqual([]);
});

test('snapshots are stored once, and the oldest go at the cap', async () => {
  const folder = useFolder();
  const snapshots = new Snapshots(folder, 250);
  const content = (letter: string) => ({ bytes: Buffer.alloc(100, letter), mode: 0o644 });
  await snapshots.save(content('a'));
  await snapshots.save({ ...content('a'), mode: 0o755 });
  expect(readdirSync(folder)).toHaveLength(1);
  await snapshots.save(content('b'));
  expect(await snapshots.load(await snapshots.save(content('c')))).toEqual(content('c'));
  expect(readdirSync(folder)).toHaveLength(2);
});

test('says when commands may have changed files too', async () => {
  const { child, conversation } = await useAgents({ settings: { permissions: 'full' } });
  const agents = [await child('Shell', bash('echo x > x.txt')), await child('Tools', write('y.txt', 'y'))];
  expect(agents.map((agent) => summarizeChanges(conversation.state, { agent }).unattributed)).toEqual([true, false]);
});

test('interleaved edits, undos and redos lose no line', async () => {
  const { child, as, conversation, path, text } = await useAgents();
  const writers = [await child('A'), await child('B'), await child('C')];
  const action = fc.record({
    kind: fc.constantFrom('insert', 'insert', 'replace', 'delete', 'type', 'undo', 'undo', 'redo'),
    agent: fc.constantFrom(...writers),
    place: fc.nat(),
  });
  let [run, turned] = [0, 0];
  await fc.assert(
    fc.asyncProperty(fc.array(action, { minLength: 6, maxLength: 14 }), async (actions) => {
      const name = `${run++}.txt`;
      const start = Array.from({ length: 15 }, (_, k) => `<${k}>`);
      writeFileSync(path(name), start.map((line) => `${line}\n`).join(''));
      const lines = () => text(name).split('\n').slice(0, -1);
      const edits: { agent?: string; adds?: string; drops?: string; live: boolean }[] = [];
      for (const [k, { kind, agent, place }] of actions.entries()) {
        const [line, fresh, before] = [lines()[place % lines().length]!, `<new ${k}>`, text(name)];
        if (kind === 'undo' || kind === 'redo') {
          const { done, failures } = await turnChanges(conversation, { agent, path: path(name) }, kind);
          expect(failures).toEqual([]);
          if (done.length === 0) expect(text(name)).toBe(before);
          else for (const each of edits) if (each.agent === agent) each.live = kind === 'redo';
          turned += done.length;
        } else if (kind === 'type') {
          writeFileSync(path(name), before.replace(line, `${line}\n${fresh}`));
          edits.push({ adds: fresh, live: true });
        } else {
          await as(agent, edit(name, `${line}\n`, { insert: `${line}\n${fresh}\n`, replace: `${fresh}\n`, delete: '' }[kind]));
          edits.push({
            agent,
            adds: kind === 'delete' ? undefined : fresh,
            drops: kind === 'insert' ? undefined : line,
            live: true,
          });
        }
        const live = edits.filter(({ live }) => live);
        const wanted = [...start, ...live.flatMap(({ adds }) => adds ?? [])].filter(
          (each) => !live.some(({ drops }) => drops === each),
        );
        expect(lines()).toEqual(expect.arrayContaining(wanted));
        expect(new Set(lines()).size).toBe(lines().length);
      }
    }),
    { seed: 1, numRuns: 40 },
  );
  expect(turned).toBeGreaterThan(20);
}, 120_000);
