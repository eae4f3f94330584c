import { appendFileSync, mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import iconv from 'iconv-lite';
import { expect, test } from 'vitest';
import { page } from '../../src/plugins/tools/read/page';
import { useFolder } from '../support/fixtures';
import { memoryEditor, numbered, read, useAgents } from './support';

test('numbers lines compactly, and pages by offset and limit', async () => {
  const { lead } = await useAgents({ files: { 'a.txt': 'one\r\n\r\nthree', 'long.txt': numbered(2500), 'empty.txt': '' } });
  const [whole, part, capped, last, empty] = await lead([
    read('a.txt'),
    read('long.txt', { offset: 9, limit: 2 }),
    read('long.txt'),
    read('long.txt', { offset: 2500, limit: 1 }),
    read('empty.txt'),
  ]);
  expect(whole).toBe('1\tone\n2\t\n3\tthree');
  expect(part).toBe('9\tline 9\n10\tline 10\n[More follows: go on with offset=11.]');
  expect(capped).toMatch(/2000\tline 2000\n\[More follows: go on with offset=2001.]$/);
  expect(last).toBe('2500\tline 2500');
  expect(empty).toBe('(empty file)');
});

test.each([
  ['utf-8', true, 'café 你好'],
  ['utf-16le', true, 'café 你好'],
  ['utf-16be', true, 'café 你好'],
  ['utf-16le', false, 'plain words in a wide encoding'],
  ['utf-32be', true, 'café 你好'],
  ['shift_jis', false, 'こんにちは世界'],
  ['big5', false, '這是一個測試文件，用來檢查編碼是否正確。'],
  ['koi8-r', false, '// Привет, мир. Это файл с настройками программы.'],
  ['windows-1251', false, '// Привет, мир. Это файл с настройками программы.'],
])('reads %s (BOM: %s)', async (encoding, addBOM, line) => {
  const { one } = await useAgents({ files: { 'a.txt': iconv.encode(`${line}\r\nend\r\n`, encoding, { addBOM }) } });
  expect(await one(read('a.txt'))).toBe(`1\t${line}\n2\tend`);
});

test.each([
  ['GB18030', '// 你好'],
  ['GB18030', 'int a; // 输入'],
  ['Windows-1252', 'naïve “quoted” €5'],
])('reads a few words of %s after much ASCII, and says that it is a guess', async (encoding, line) => {
  const { lead } = await useAgents({ files: { 'a.txt': iconv.encode(`${numbered(30_000)}${line}\nend\n`, encoding) } });
  const [plain, guessed] = await lead([read('a.txt', { offset: 30_002 }), read('a.txt', { offset: 30_001 })]);
  expect(plain).toBe('30002\tend');
  expect(guessed).toContain(`30001\t${line}\n30002\tend\n[Not valid UTF-8. Shown as ${encoding}, a guess`);
});

test.each(['café', '这是一个测试文件'])('a stray byte in UTF-8 is marked, and leaves %s as it is', async (word) => {
  const bytes = Buffer.concat([Buffer.from('it'), Buffer.of(0x92), Buffer.from(`s\n${word}\n`)]);
  const { one } = await useAgents({ files: { 'a.txt': bytes } });
  expect(await one(read('a.txt'))).toBe(`1\tit\uFFFDs\n2\t${word}\n[\uFFFD stands where bytes are not valid utf-8.]`);
});

test('short UTF-8 with a NUL is binary, and is not taken for UTF-16', async () => {
  const { one } = await useAgents({ files: { 'a.txt': 'héllo wörld\0 x\n' } });
  expect(await one(read('a.txt'))).toMatch(/^Error: a.txt is a binary file/);
});

test('says what to do about a missing file, a folder, a binary file and a bad range', async () => {
  const png = Buffer.from('89504e470d0a1a0a0000000d49484452000000010000000108060000001f15c489', 'hex');
  const { lead } = await useAgents({ files: { 'src/a.txt': 'a\n', 'a.png': png } });
  expect(
    await lead([read('b.txt'), read('src'), read('a.png'), read('src/a.txt', { offset: 5 }), read('src/a.txt', { limit: -1 })]),
  ).toEqual([
    expect.stringMatching(/^Error: b.txt does not exist.*glob/),
    expect.stringMatching(/^Error: src is a folder/),
    expect.stringMatching(/^Error: a.png is a binary file/),
    'Error: offset 5 is past the end: the file has 1 line.',
    expect.stringMatching(/^Error: limit must be a whole number/),
  ]);
});

test('asks for a folder when none is open', async () => {
  const { one } = await useAgents({ host: { roots: [] } });
  expect(await one(read('a.txt'))).toMatch(/^Error: No folder is open/);
});

test('needs approval outside the workspace, through a symlink too', async () => {
  const outside = useFolder({ 'note.txt': 'private words' });
  const { lead, path } = await useAgents();
  symlinkSync(outside, path('link'));
  for (const result of await lead([read(join(outside, 'note.txt')), read('link/note.txt')]))
    expect(result).toMatch(/^Error: .*approve/);
});

test('shows what the user has typed and not saved', async () => {
  const unsaved = new Map<string, string>();
  const { one, path } = await useAgents({ files: { 'a.txt': 'saved\n' }, host: { editor: memoryEditor(unsaved) } });
  unsaved.set(path('a.txt'), 'typed\n');
  expect(await one(read('a.txt'))).toBe('1\ttyped');
});

test('reaches the end of a large file, and of a long output', async () => {
  const { lead, conversation, path } = await useAgents();
  await lead();
  const output = join(conversation.log.file.outputs, 'big.txt');
  mkdirSync(conversation.log.file.outputs, { recursive: true });
  for (const file of [output, path('big.txt')]) appendFileSync(file, `${'汉字 text\n'.repeat(1_000_000)}the end\n`);
  expect(await lead([output, 'big.txt'].map((file) => read(file, { offset: 1_000_000 })))).toEqual(
    Array(2).fill('1000000\t汉字 text\n1000001\tthe end'),
  );
});

test('following the hints gives back every character, however the text is cut into chunks', async () => {
  const line = fc.string({ unit: fc.constantFrom('a', ' ', '汉', '😀'), maxLength: 60 });
  await fc.assert(
    fc.asyncProperty(fc.array(line, { minLength: 1 }), fc.integer({ min: 1, max: 30 }), async (lines, size) => {
      const chunks = `${lines.join('\n')}\n`.match(new RegExp(`[^]{1,${size}}`, 'gu'))!;
      const seen: string[] = [];
      for (let hint: RegExpExecArray | null = null, more = true; more; more = hint !== null) {
        const text: string = await page(chunks, { offset: Number(hint?.[1] ?? 1), column: Number(hint?.[2] ?? 1) }, 25);
        expect(text.isWellFormed()).toBe(true);
        for (const [, number, part] of text.matchAll(/^(\d+)\t(.*)$/gm))
          seen[Number(number) - 1] = (seen[Number(number) - 1] ?? '') + part;
        hint = /offset=(\d+)(?: and column=(\d+))?/.exec(text);
      }
      expect(seen).toEqual(lines);
    }),
    { seed: 1 },
  );
});
