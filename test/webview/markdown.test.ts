import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Blocks } from '../../webview/chat/blocks';
import { fileInCode, parseFileLink, PATH_WITH_LINE } from '../../webview/chat/file-links';

const BLOCKS = [
  '# Title',
  'Some **bold** text.',
  '- one\n- two',
  '1. first\n\n   more',
  '```ts\na\n\nb\n```',
  '> quote',
  '| a |\n|---|\n| b |',
  '---',
];

test('streamed text ends as the same blocks as whole text, however it is split', () => {
  const texts = fc.array(fc.constantFrom(...BLOCKS), { minLength: 1, maxLength: 8 });
  fc.assert(
    fc.property(texts, fc.integer({ min: 1, max: 9 }), fc.constantFrom('\n', '\r\n'), (blocks, step, newline) => {
      const clean = `${blocks.join('\n\n')}\n\nEnd.`;
      const text = clean.replaceAll('\n', newline);
      const streamed = new Blocks();
      for (let length = 0; length < text.length; length += step) streamed.of(text.slice(0, length), true);
      expect(streamed.of(text, true)).toEqual(new Blocks().of(clean, false));
    }),
    { seed: 7, numRuns: 200 },
  );
});

test('tags stay text, and an image becomes a link', () => {
  const html = new Blocks().of('<div>\nx\n</div>\n\nA <code><i>b</i> ![c](http://localhost/d.png)', false).join('');
  expect(html.match(/<\w+/g)).toEqual(['<p', '<br', '<br', '<p', '<a']);
});

test('bold text works beside Chinese punctuation', () => {
  const html = (text: string) => new Blocks().of(text, false).join('').trim();
  expect(html('**注意：**这里的**“`a**b`”**和**Note:**后面')).toBe(
    '<p><strong>注意：</strong>这里的<strong>“<code>a**b</code>”</strong>和<strong>Note:</strong>后面</p>',
  );
  expect(html('***粗斜*** 和 2 ** 3 ** 次方')).toBe('<p><em><strong>粗斜</strong></em> 和 2 ** 3 ** 次方</p>');
});

test('paths with lines are found in prose, and addresses and times are not', () => {
  const found = (text: string) => [...text.matchAll(PATH_WITH_LINE)].flatMap(([match]) => parseFileLink(match) ?? []);
  expect(found('See src/a.ts:12, (b.py:3:9), C:\\x\\c.cs:4 and 文档/潮汐.md:5-7.')).toEqual([
    { path: 'src/a.ts', line: 12 },
    { path: 'b.py', line: 3 },
    { path: 'C:\\x\\c.cs', line: 4 },
    { path: '文档/潮汐.md', line: 5 },
  ]);
  expect(found('问题在src/a.ts:12行')).toEqual([{ path: 'src/a.ts', line: 12 }]);
  expect(found('At 12:30 on example.com:8080, 127.0.0.1:80 or http://a.b/c.js:3')).toEqual([]);
});

test('inline code is a link only when it plainly names a file', () => {
  expect(fileInCode('app/[id]/page.tsx')).toEqual({ path: 'app/[id]/page.tsx' });
  expect(fileInCode('a.ts#L4')).toEqual({ path: 'a.ts', line: 4 });
  for (const code of ['user.name', 'a / b.c', 'https://a.b/c.js', 'rm -rf a/b.c']) expect(fileInCode(code), code).toBeUndefined();
});
