import {
  chmodSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import iconv from 'iconv-lite';
import { describe, expect, test } from 'vitest';
import { useFolder } from '../support/fixtures';
import { call } from '../support/model';
import { edit, memoryEditor, move, numbered, read, remove, useAgents, write } from './support';

describe('edit', () => {
  test('changes no byte outside its range', async () => {
    const { one, path } = await useAgents();
    const kinds = fc.constantFrom(
      { encoding: 'utf-8', bom: '', words: ['héllo', '😀', '上'] },
      { encoding: 'utf-8', bom: '\uFEFF', words: ['héllo', '😀'] },
      { encoding: 'utf-16le', bom: '\uFEFF', words: ['上面', '😀', 'é'] },
      { encoding: 'utf-16be', bom: '\uFEFF', words: ['上面', '😀', 'é'] },
      { encoding: 'gbk', bom: '', words: ['你好世界', '这是一个测试文件'] },
      { encoding: 'windows-1252', bom: '', words: ['café', '“naïve”', '5 €'] },
    );
    const lines = fc.array(fc.tuple(fc.nat(), fc.constantFrom('\n', '\r\n', ' \t\r\n', '\r')), { minLength: 1, maxLength: 8 });
    await fc.assert(
      fc.asyncProperty(
        kinds,
        lines,
        lines,
        fc.constantFrom('\n', '\r\n'),
        async ({ encoding, bom, words }, above, below, ending) => {
          const join = (part: [number, string][]) => part.map(([k, end]) => words[k % words.length] + end).join('');
          const file = (middle: string) =>
            Buffer.from(
              iconv.encode(bom + join(above) + middle.replaceAll('\n', ending) + join(below), encoding, { addBOM: false }),
            );
          const [old, now] = [`<first\n${words[0]}>\n`, `<$& ${words[1]}\nadded\n${words[0]}>\n`];
          writeFileSync(path('a.txt'), file(old));
          expect(await one(edit('a.txt', old, now))).toMatch(/^Edited a.txt./);
          expect(readFileSync(path('a.txt'))).toEqual(file(now));
        },
      ),
      { seed: 1, numRuns: 60 },
    );
  });

  test('keeps the endings of the lines that it only quotes, the mode, and a symlink', async () => {
    const { one, path, text, eventsOf, workspace } = await useAgents({ files: { 'run.sh': 'a\r\nb\nc\r\n' } });
    chmodSync(path('run.sh'), 0o775);
    symlinkSync('run.sh', path('link'));
    await one(edit('link', 'a\nb\nc\n', 'a\nB\nc\n'));
    expect(text('run.sh')).toBe('a\r\nB\nc\r\n');
    expect(statSync(path('run.sh')).mode & 0o777).toBe(0o775);
    expect(lstatSync(path('link')).isSymbolicLink()).toBe(true);
    expect(readdirSync(workspace).sort()).toEqual(['link', 'run.sh']);
    expect(eventsOf('result')[0]!.details).toEqual({
      kind: 'diff',
      files: [
        {
          path: path('run.sh'),
          added: 1,
          removed: 1,
          patch: '@@ -1,3 +1,3 @@\n a\n-b\n+B\n c',
          change: eventsOf('change')[0]!.seq,
        },
      ],
    });
  });

  test('explains a call that cannot be made, and changes nothing', async () => {
    const source = 'function f() {\n\treturn 1;\n}\nf();\nf();\n';
    const files = { 'a.js': source, 'old.txt': iconv.encode('café crème\n', 'windows-1252'), 'locked.txt': 'a' };
    const { lead, text, path, eventsOf } = await useAgents({
      files: { ...files, 'broken.txt': Buffer.from('fffe61000a', 'hex') },
    });
    chmodSync(path('locked.txt'), 0o444);
    expect(
      await lead([
        edit('a.js', 'f();', 'g();'),
        edit('a.js', 'function f() {\n  return 1;', 'x'),
        edit('a.js', '4\tf();', 'x'),
        edit('a.js', '', 'x'),
        edit('a.js', 'f', 'f'),
        edit('b.js', 'a', 'b'),
        edit('old.txt', 'café', '咖啡'),
        edit('broken.txt', 'a', 'b'),
        edit('locked.txt', 'a', 'b'),
      ]),
    ).toEqual(
      [
        '2 times (lines 4, 5)',
        'The nearest text is:\n1\tfunction f() {\n2\t\treturn 1;',
        'Leave out the line numbers',
        'old_string is empty',
        'are the same',
        'does not exist',
        'lacks a character',
        'not valid UTF-16LE',
        'read-only',
      ].map((words) => expect.stringContaining(words)),
    );
    expect(text('a.js')).toBe(source);
    expect(eventsOf('change')).toEqual([]);
  });

  test('keeps a stray byte in UTF-8, and refuses to match it', async () => {
    const file = (word: string) => Buffer.concat([Buffer.from('it'), Buffer.of(0x92), Buffer.from(`s\r\n${word}\r\n`)]);
    const { lead, path } = await useAgents({ files: { 'a.txt': file('你好') } });
    expect(await lead(edit('a.txt', '你好\n', '你们\né\n'), edit('a.txt', 'it\uFFFDs', 'its'))).toEqual([
      'Edited a.txt.',
      expect.stringMatching(/^Error: .*not valid UTF-8/),
    ]);
    expect(readFileSync(path('a.txt'))).toEqual(file('你们\r\né'));
  });

  test('says so when it had to guess the encoding', async () => {
    const { one } = await useAgents({ files: { 'a.txt': iconv.encode('café crème\n', 'windows-1252') } });
    expect(await one(edit('a.txt', 'café', 'thé'))).toMatch(/not valid UTF-8, and is saved as Windows-1252, a guess/);
  });

  test('says so when lines end in a lone CR', async () => {
    const { one, text } = await useAgents({ files: { 'a.txt': 'a\rb\r' } });
    expect(await one(edit('a.txt', 'a\nb', 'c'))).toContain('lone CR');
    await one(edit('a.txt', 'a\rb', 'c'));
    expect(text('a.txt')).toBe('c\r');
  });

  test('replaces every match when asked', async () => {
    const { one, text } = await useAgents({ files: { 'a.txt': 'x\r\ny x\nx' } });
    expect(await one(edit('a.txt', 'x', '1\n2', { replace_all: true }))).toBe('Edited a.txt in 3 places.');
    expect(text('a.txt')).toBe('1\r\n2\r\ny 1\n2\n1\n2');
  });

  test('is refused after another agent has changed the file, until it is read again', async () => {
    const { lead, child, text } = await useAgents({ files: { 'a.txt': 'a\nb\n' } });
    await lead(read('a.txt'));
    await child('Other', edit('a.txt', 'a', 'A'));
    const [refused, , edited] = await lead(edit('a.txt', 'b', 'x'), read('a.txt'), edit('a.txt', 'b', 'B'));
    expect(refused).toMatch(/^Error: a.txt was changed by a1 \(Other\)/);
    expect([edited, text('a.txt')]).toEqual(['Edited a.txt.', 'A\nB\n']);
  });

  test('by twenty children at once loses none', async () => {
    const { lead, plan, text } = await useAgents({ files: { 'a.txt': numbered(20) } });
    const briefs = Array.from({ length: 20 }, (_, k) => plan(edit('a.txt', `line ${k + 1}\n`, `LINE ${k + 1}\n`)));
    await lead(briefs.map(({ prompt }) => call('subagent', { description: 'Edit', prompt })));
    expect(text('a.txt')).toBe(numbered(20).toUpperCase());
  });

  test('goes through the editor when the user has typed, and keeps the typing', async () => {
    const unsaved = new Map<string, string>();
    const { lead, path, text } = await useAgents({ files: { 'a.txt': 'a\nb\n' }, host: { editor: memoryEditor(unsaved) } });
    await lead(read('a.txt'));
    unsaved.set(path('a.txt'), 'a typed\nb\n');
    const [replaced, edited] = await lead(write('a.txt', 'x'), edit('a.txt', 'b', 'B'));
    expect(replaced).toMatch(/^Error: a.txt was changed by the user/);
    expect(edited).toMatch(/^Edited/);
    expect(text('a.txt')).toBe('a typed\nB\n');
  });
});

describe('write', () => {
  test('creates folders, and keeps the encoding and line endings of a file that it replaces', async () => {
    const wide = (text: string) => Buffer.from(iconv.encode(text, 'utf-16le', { addBOM: true }));
    const { lead, text, path } = await useAgents({ files: { 'wide.txt': wide('a\r\nb\r\n') } });
    const results = await lead(
      write('new/deep/a.txt', 'one'),
      write('new/deep/a.txt', 'two'),
      read('wide.txt'),
      write('wide.txt', 'c\nd\n'),
    );
    expect(results.slice(0, 2)).toEqual(['Created new/deep/a.txt.', 'Wrote new/deep/a.txt.']);
    expect(text('new/deep/a.txt')).toBe('two');
    expect(readFileSync(path('wide.txt'))).toEqual(wide('c\r\nd\r\n'));
  });

  test('is refused after a stale read, with the name of who changed the file, across a restart too', async () => {
    const agents = await useAgents({ files: { 'a.txt': 'start\n', 'b.txt': 'start\n' } });
    const second = await agents.child('Second', [read('a.txt'), read('b.txt')]);
    await agents.child('First', read('a.txt'), write('a.txt', 'first\n'));
    await agents.restart();
    const results = await agents.as(
      second,
      write('a.txt', 'second\n'),
      remove('a.txt'),
      edit('a.txt', 'start', 'x'),
      write('b.txt', 'fresh\n'),
    );
    expect(results).toEqual([
      ...Array(3).fill(expect.stringMatching(/^Error: a.txt was changed by a2 \(First\) since you read it/)),
      'Wrote b.txt.',
    ]);
    expect(agents.text('a.txt')).toBe('first\n');
    expect((await agents.as(second, read('a.txt'), write('a.txt', 'both\n')))[1]).toBe('Wrote a.txt.');
  });

  test('stays refused after an edit elsewhere in the stale file', async () => {
    const { lead, path, text } = await useAgents({ files: { 'a.txt': 'a\nb\n' } });
    await lead(read('a.txt'));
    writeFileSync(path('a.txt'), 'A\nb\n');
    expect((await lead(edit('a.txt', 'b', 'B'), write('a.txt', 'a\nC\n')))[1]).toMatch(/^Error: .*changed by the user/);
    expect(text('a.txt')).toBe('A\nB\n');
  });

  test('does not replace a file that the agent never read', async () => {
    const { one, child } = await useAgents();
    await child('Notes', write('notes.md', 'mine'));
    expect(await one(write('notes.md', 'theirs'))).toBe(
      'Error: notes.md exists, last written by a1 (Notes). Read it before you replace it.',
    );
  });

  test('in a fork goes by what its parent had read when it forked', async () => {
    const { lead, plan, conversation, as } = await useAgents({ files: { 'a.txt': 'a', 'b.txt': 'b' } });
    await lead([read('a.txt'), read('b.txt')]);
    const fork = await conversation.fork({ prompt: plan().prompt });
    await lead(write('a.txt', 'newer'));
    expect(await as(fork.id, write('a.txt', 'x'), write('b.txt', 'x'))).toEqual([
      expect.stringMatching(/changed by the lead/),
      'Wrote b.txt.',
    ]);
  });

  test('forgets a read that a resent message took back', async () => {
    const { lead, plan, conversation, eventsOf } = await useAgents({ files: { 'a.txt': 'a' } });
    await lead(read('a.txt'));
    const { prompt, results } = plan(write('a.txt', 'x'));
    await conversation.resend(eventsOf('message').find(({ kind }) => kind === 'user')!.seq, prompt);
    await conversation.idle();
    expect(results[0]).toMatch(/Read it before you replace it/);
  });

  test('that fails leaves no change on record', async () => {
    const { one, conversation, text } = await useAgents({ files: { file: 'a' } });
    expect(await one(write('file/below.txt', 'x'))).toMatch(/^Error/);
    expect([conversation.lead.changes, text('file')]).toEqual([[], 'a']);
  });

  test('adds up under one name when the workspace is reached through a symlink', async () => {
    const cwd = join(useFolder(), 'link');
    symlinkSync(useFolder(), cwd);
    const { lead, eventsOf } = await useAgents({ cwd });
    await lead(write('a.txt', 'a'), write('a.txt', 'b'));
    expect(eventsOf('change').map(({ path }) => path)).toEqual(Array(2).fill(join(cwd, 'a.txt')));
  });
});

describe('move and delete', () => {
  test('leave a private folder private', async () => {
    const { one, path } = await useAgents({ files: { 'keys/a.txt': 'a' } });
    chmodSync(path('keys'), 0o700);
    await one(move('keys', 'moved'));
    expect(statSync(path('moved')).mode & 0o777).toBe(0o700);
  });

  test('take files, folders and symlinks', async () => {
    const { lead, path, text } = await useAgents({
      files: { 'a/b/run.sh': 'run', 'a/c.bin': Buffer.from([0, 1]), 'keep/d.txt': 'd' },
    });
    chmodSync(path('a/b/run.sh'), 0o755);
    mkdirSync(path('a/empty'));
    symlinkSync('keep', path('link'));
    expect((await lead(read('a/b/run.sh'), move('a', 'x/y'), write('x/y/b/run.sh', 'ran'), remove('link'))).slice(1)).toEqual([
      'Moved a (2 files) to x/y.',
      'Wrote x/y/b/run.sh.',
      'Deleted link.',
    ]);
    expect(statSync(path('x/y/b/run.sh')).mode & 0o777).toBe(0o755);
    expect(['a', 'x/y/empty', 'link'].map((name) => existsSync(path(name)))).toEqual([false, true, false]);
    expect(text('keep/d.txt')).toBe('d');
    await lead(remove('x'));
    expect(existsSync(path('x'))).toBe(false);
  });

  test('refuse to overwrite, to take the workspace, and to pass the gate unasked', async () => {
    const files = { 'a.txt': 'a', 'b.txt': 'b', '.env': 'KEY=1', 'd/e/f/g/h/i/.git/config': '', 'plain/c.txt': '' };
    const { lead, eventsOf } = await useAgents({ files });
    expect(
      await lead([
        move('a.txt', 'b.txt'),
        move('plain', 'plain/inner'),
        remove('.'),
        remove('gone'),
        move('.env', 'open.txt'),
        edit('.env', 'KEY=2', 'x'),
        move('a.txt', '.vscode/tasks.json'),
        remove('d'),
      ]),
    ).toEqual(
      ['b.txt exists', 'into itself', 'Error', 'does not exist', ...Array(4).fill('approve')].map((words) =>
        expect.stringContaining(words),
      ),
    );
    expect(eventsOf('change')).toEqual([]);
  });
});
