import { readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import iconv from 'iconv-lite';
import { expect, onTestFinished, test, vi } from 'vitest';
import { call } from '../support/model';
import { useAgent, useServer } from './support';

const PAGE = `<!doctype html><title>T</title><style>p{}</style><nav>Menu</nav><script>alert(1)</script>
<h1>Guide</h1><p>Call snake_case, see <a href="../api">the API</a> <a href="javascript:x()">now</a><img alt="logo" src="data:x"></p>
<pre>a  b
 c</pre><table><thead><tr><th>Key</th><th>Use</th></tr></thead><tbody><tr><td>a|b</td><td>c</td></tr></tbody></table>`;

const serve = (type: string, body: string | Uint8Array, status = 200) =>
  useServer((_request, response) => response.writeHead(status, { 'content-type': type }).end(body));
const redirect = (location: string) => useServer((_request, response) => response.writeHead(302, { location }).end());
const useFetcher = async () => {
  const agent = await useAgent({ settings: { permissions: 'read-only' } });
  return { ...agent, get: (url: string) => agent.use('web_fetch', { url }, 'allow') };
};

test('a page becomes Markdown, under read-only too', async () => {
  const origin = await serve('text/html', PAGE);
  const { text } = await (await useFetcher()).get(`${origin}/docs/guide`);
  expect(text).toBe(
    `T\n\n# Guide\n\nCall snake_case, see [the API](${origin}/api) now[image: logo]\n\n\`\`\`\na  b\n c\n\`\`\`\n\n| Key | Use |\n| --- | --- |\n| a\\|b | c |`,
  );
});

test('children that fetch from one host together cause one approval, and later fetches none', async () => {
  const origin = await serve('text/plain', 'hello');
  const { conversation, script, delegate, user, get, eventsOf } = await useFetcher();
  user.answer = undefined;
  await conversation.send(script([1, 2, 3].map((k) => delegate(`Look ${k}`, [call('web_fetch', { url: `${origin}/${k}` })]))));
  await expect.poll(() => conversation.state.requests.size, { timeout: 20_000 }).toBe(3);
  conversation.answer(eventsOf('asked')[0]!.seq, { decision: 'allow' });
  await conversation.idle();
  expect(eventsOf('result').filter(({ text }) => text === 'hello')).toHaveLength(3);
  expect(await get(`${origin}/4`)).toMatchObject({ asked: [], text: 'hello' });
});

test('a redirect to another host asks again, and a refusal sends nothing there', async () => {
  let hits = 0;
  const target = await useServer((_request, response) => response.end(`hit ${++hits}`));
  const origin = await useServer(({ url }, response) =>
    response.writeHead(301, { location: url === '/a' ? '/b' : target }).end(),
  );
  const { use, get, conversation } = await useFetcher();
  conversation.log.append({ type: 'grant', key: `fetch ${new URL(origin).host}` });
  expect(await use('web_fetch', { url: `${origin}/a` }, 'deny')).toMatchObject({
    asked: [{ detail: `${target}/` }],
    refused: `fetch ${target}/`,
  });
  expect((await get(`${origin}/a`)).text).toBe(`[Redirected to ${target}/]\nhit 1`);
});

test('a page is decoded as its header, its markup or its BOM says', async () => {
  const { get } = await useFetcher();
  const origins = await Promise.all([
    serve('text/html; charset=GBK', iconv.encode('<p>你好</p>', 'gbk')),
    serve('text/html', iconv.encode('<meta charset="gb2312"><p>你好</p>', 'gbk')),
    serve('text/plain', iconv.encode('你好\r\n', 'utf-16le', { addBOM: true })),
    useServer((_request, response) => response.writeHead(200, { 'content-encoding': 'gzip' }).end(gzipSync('你好'))),
  ]);
  for (const origin of origins) expect((await get(origin)).text).toBe('你好');
});

test('an endless page is cut, and what was read is in a file', async () => {
  const origin = await useServer((_request, response) => {
    const more = () => response.write('line of text\n'.repeat(5000), (error) => error || more());
    more();
  });
  const { text } = await (await useFetcher()).get(origin);
  expect(text.length).toBeLessThanOrEqual(30_000);
  expect(text).toMatch(/\[Only the first 5 MB were read\.\]$/);
  expect(readFileSync(/are in (\S+)/.exec(text)![1]!).length).toBeGreaterThan(5_000_000);
});

test('a page that is nested too deeply for Markdown still gives its text', async () => {
  const page = `<script>a<b</script>${'<div>'.repeat(5000)}One<p>Two`;
  const { text } = await (await useFetcher()).get(await serve('text/html', page));
  expect(text).toMatch(/^\[The page is too intricate.*\]\nOne\nTwo$/);
});

test('each failure says what went wrong', async () => {
  const { get } = await useFetcher();
  const cases = [
    ['file:///a.txt', 'is not a web address'],
    ['not a url', 'is not a web address'],
    [(await serve('text/plain', '')).replace('//', '//name:word@'), 'cannot hold a user name'],
    [await serve('text/html', '<p>No such page</p>', 404), 'HTTP 404.\nNo such page'],
    [await serve('application/pdf', '%PDF'), 'it is application/pdf'],
    [await redirect('/again'), 'redirects more than 10 times'],
    [await redirect('file:///a.txt'), 'is not a web address'],
    [await useServer((request) => request.socket.destroy()), 'Could not fetch'],
  ] as const;
  for (const [url, message] of cases)
    expect(await get(url), url).toMatchObject({ error: true, text: expect.stringContaining(message) });
});

test('a stop ends a fetch that hangs', async () => {
  let reached = false;
  const url = await useServer(() => (reached = true));
  const { conversation, script, waitFor } = await useAgent({ settings: { permissions: 'full' } });
  await conversation.send(script(call('web_fetch', { url })));
  await expect.poll(() => reached, { timeout: 20_000 }).toBe(true);
  conversation.stop();
  expect((await waitFor('result')).text).toBe('Error: Stopped by the user.');
});

test.each(['its headers', 'its body'])('a server that never finishes %s is given up', async (part) => {
  const { get } = await useFetcher();
  const clock = new AbortController();
  const timeout = vi.spyOn(AbortSignal, 'timeout').mockReturnValue(clock.signal);
  onTestFinished(() => timeout.mockRestore());
  const origin = await useServer((_request, response) => {
    if (part === 'its headers') clock.abort();
    else response.writeHead(200).write('x'.repeat(2 ** 22), () => clock.abort());
  });
  expect((await get(origin)).text).toBe(`Error: Could not fetch ${origin}/: it took over 30 s.`);
  expect(timeout).toHaveBeenCalledWith(30_000);
});
