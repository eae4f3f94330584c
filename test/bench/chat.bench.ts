import { expect, test } from 'vitest';
import { createHarness, type Plugin } from '../../src/sdk';
import { type ChatPage, chatPage } from '../e2e/chat-page';
import { delegate, newConversation } from '../e2e/shared-editor';
import { type Editor, useEditor } from '../support/editor';
import { useWorld } from '../support/harness';
import { pace } from '../support/model';
import { median, percentile, report, scale } from './report';

const MESSAGES = Math.round(10_000 * scale);
const CHILDREN = 64;
const HOSTED = pace({ firstTokenMs: 300, charsPerSecond: 400, chunkChars: 8 });

const answerTo = (turn: number) =>
  `Answer ${turn}, about \`src/a.ts:1\`:\n\n- one **point**\n- another\n\n\`\`\`ts\nconst a = ${turn};\n\`\`\``;

/** Writes the conversation with a model in this process, since over HTTP every turn would send all the turns before it. */
async function store(editor: Editor, env: Record<string, string | undefined>) {
  let turn = 0;
  const instant: Plugin = (ctx) =>
    void ctx.models.register({
      name: 'instant',
      server: 'instant',
      contextWindow: 1e9,
      stream: async (_request, sink) => (sink.text(answerTo(++turn)), { finish: 'stop' }),
    });
  const harness = createHarness({
    cwd: editor.workspace,
    env: { ...env, SHOAL_HOME: editor.home },
    plugins: { instant },
    settings: { model: 'instant' },
  });
  const conversation = harness.create();
  while (turn < MESSAGES / 2) await conversation.run(`Question ${turn + 1}`);
  conversation.setModel({ model: env.SHOAL_MODEL });
  await harness.dispose();
}

type Probed = typeof window & { posted: number; delays: number[]; opened: number };

async function open(editor: Editor, chat: ChatPage) {
  await newConversation(editor);
  await editor.command('shoal.history');
  await editor.quickPickRows.filter({ hasText: 'Question 1' }).hover();
  await chat.frame.locator('body').evaluate((body) => {
    (window as Probed).opened = 0;
    const observer = new MutationObserver(() => {
      if (!body.querySelector('.answer')) return;
      observer.disconnect();
      requestAnimationFrame(() => setTimeout(() => ((window as Probed).opened = Date.now())));
    });
    observer.observe(body, { subtree: true, childList: true });
  });
  await editor.page.mouse.down();
  const start = Date.now();
  await editor.page.mouse.up();
  const opened = () => chat.frame.locator('body').evaluate(() => (window as Probed).opened);
  await expect.poll(opened, { interval: 500 }).toBeGreaterThan(0);
  return (await opened()) - start;
}

/** The heap is that of the whole window, whose process the page shares. */
async function size(editor: Editor, chat: ChatPage) {
  const devtools = await editor.page.context().newCDPSession(editor.page);
  await devtools.send('HeapProfiler.collectGarbage');
  const { usedSize } = await devtools.send('Runtime.getHeapUsage');
  await devtools.detach();
  return { nodes: await chat.frame.locator('body').evaluate((body) => body.querySelectorAll('*').length), heap: usedSize / 1e6 };
}

test('a long conversation', async () => {
  const { model, env } = await useWorld(() => 'Unused.', { model: { strict: false, record: false } });
  const editor = await useEditor({ model, settings: { 'shoal.limits.cost': 1000 } });
  await store(editor, env);
  const chat = await chatPage(editor);
  const body = chat.frame.locator('body');

  const times = [];
  for (let run = 0; run < 5; run++) times.push(await open(editor, chat));
  report(`opening a conversation of ${MESSAGES} messages, the first time`, times[0]!, 'ms', { atMost: 500 });
  report(`opening a conversation of ${MESSAGES} messages, median`, median(times), 'ms', { atMost: 500 });

  const scrollBack = async (pages: number) => {
    for (let page = 0; page < pages; page++) {
      const first = await chat.answer().first().textContent();
      await chat.transcript.evaluate((log) => (log.scrollTop = 0));
      await expect.poll(() => chat.answer().first().textContent(), { interval: 20 }).not.toBe(first);
    }
    return size(editor, chat);
  };
  const [near, far] = [await scrollBack(5), await scrollBack(Math.round(45 * Math.min(1, scale)))];
  report('DOM elements, 200 messages back', near.nodes, 'elements');
  report('DOM elements, 2,000 messages back', far.nodes, 'elements', { atMost: Math.round(1.1 * near.nodes) });
  report('growth of the heap between the two', far.heap - near.heap, 'MB', { atMost: 5 });
  await chat.button('Go to the latest message').click();

  await body.evaluate(() => {
    const probed = Object.assign(window as Probed, { posted: 0, delays: [] as number[] });
    addEventListener('message', ({ data }) => (probed.posted += JSON.stringify(data).length));
    addEventListener('keydown', ({ timeStamp }) =>
      requestAnimationFrame(() => setTimeout(() => probed.delays.push(performance.now() - timeStamp))),
    );
  });
  const posted = async (work: () => Promise<unknown>) => {
    await body.evaluate(() => ((window as Probed).posted = 0));
    await work();
    return (await body.evaluate(() => (window as Probed).posted)) / 1000;
  };
  for (const kilobytes of [10, 100]) {
    const text = `${'Streamed words, '.repeat(30)}and so it goes on.\n\n`.repeat(2 * kilobytes);
    model.script = () => [pace({ charsPerSecond: 10_000, chunkChars: 20 }), text, `End of ${kilobytes} KB.`];
    const bytes = await posted(async () => {
      await chat.send('Write');
      await chat.answer(`End of ${kilobytes} KB.`).waitFor();
      await chat.idle();
    });
    report(`posted to the page for an answer of ${kilobytes} KB`, bytes, 'KB');
  }

  let streaming = 0;
  model.script = ({ tag, step }) => {
    if (tag === 'fan')
      return step === 0
        ? Array.from({ length: CHILDREN }, (_, k) => delegate(`child:${k}`))
        : [HOSTED, `${'Meanwhile. '.repeat(40)}\n\n`.repeat(200)];
    streaming++;
    return [HOSTED, 'Streamed words. '.repeat(9000)];
  };
  await chat.send('[[fan]] Fan out');
  await expect.poll(() => streaming, { timeout: 120_000 }).toBeGreaterThanOrEqual(CHILDREN - 1);
  await chat.answer('Meanwhile.').waitFor();
  await body.evaluate(() => ((window as Probed).delays.length = 0));
  await chat.composer.pressSequentially('The quick brown fox. '.repeat(10), { delay: 60 });
  const delays = await body.evaluate(() => (window as Probed).delays);
  report(`key press to paint at p95, with ${CHILDREN} children and the lead streaming`, percentile(delays, 95), 'ms', {
    atMost: 50,
  });
  await editor.command('shoal.stopAll');
});
