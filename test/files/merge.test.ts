import iconv from 'iconv-lite';
import { expect, test } from 'vitest';
import { mergeContent } from '../../src/system/changes/merge';

type Side = string | Buffer;
const gbk = (text: string) => Buffer.from(iconv.encode(text, 'gbk'));
const content = (side: Side) => ({ bytes: Buffer.from(side) });

test.each<[string, Side, Side, Side, Side | undefined]>([
  [
    'new lines that tip mixed endings convert nothing',
    'a\nb\nc\r\nd\r\ne\r\n',
    'a\nb\nc\r\n',
    'a\nx\nb\nc\r\n',
    'a\nx\nb\nc\r\nd\r\ne\r\n',
  ],
  ['a mixed file takes work from a converted checkout', 'a\nb\nc\r\n', 'a\r\nb\r\nc\r\n', 'A\r\nb\r\nc\r\n', 'A\nb\nc\r\n'],
  ['GBK merges with GBK', gbk('你\nb\nC\n'), gbk('你\nb\nc\n'), gbk('好\nb\nc\n'), gbk('好\nb\nC\n')],
  ['GBK is not put into a file that has become UTF-8', '你好\nb\nc\n', gbk('你好\nb\nc\n'), gbk('你好\nb\n再见\n'), undefined],
  ['ASCII is', '你好\nb\nc\n', gbk('你好\nb\nc\n'), gbk('你好\nb\nC\n'), '你好\nb\nC\n'],
  ['no line goes in front of a new BOM', '\uFEFFa\n', 'a\n', 'x\na\n', undefined],
])('%s', async (_, ours, base, theirs, wanted) => {
  const merged = await mergeContent(content(ours), content(base), content(theirs));
  expect(merged?.bytes).toEqual(wanted && Buffer.from(wanted));
});
