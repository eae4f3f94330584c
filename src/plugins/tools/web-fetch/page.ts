import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { bound, resultLimit } from '../../../core/results';
import type { ToolContext } from '../../../core/tool';
import { messageOf } from '../../../protocol/text';
import { assetPath } from '../../../system/assets';
import { webAddress } from './address';
import type { Page } from './markdown.worker';

const MOST_REDIRECTS = 10;
const MOST_MB = 5;
const MOST_CHARS = 30_000;
const TIMEOUT_S = 30;
const REDIRECTS = [301, 302, 303, 307, 308];
const TEXT = /^(text\/|$)|[/+](json|xml|javascript|yaml|toml)$/;
const HEADERS = { 'user-agent': 'Shoal', accept: 'text/markdown, text/html;q=0.9, text/plain;q=0.8, */*;q=0.1' };

/** The clock covers one stage, and so never a wait for approval. */
async function inTime<T>({ signal }: ToolContext, url: URL, stage: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const timeout = AbortSignal.timeout(TIMEOUT_S * 1000);
  try {
    return await stage(AbortSignal.any([signal, timeout]));
  } catch (error) {
    signal.throwIfAborted();
    const cause = error instanceof Error && error.cause ? messageOf(error.cause) : '';
    throw new Error(
      `Could not fetch ${url.href}: ${timeout.aborted ? `it took over ${TIMEOUT_S} s` : cause || messageOf(error)}.`,
      { cause: error },
    );
  }
}

async function download(
  url: URL,
  signal: AbortSignal,
): Promise<{ location: string } | { response: Response; page: Page; cut: boolean }> {
  const response = await fetch(url, { redirect: 'manual', headers: HEADERS, signal });
  const location = REDIRECTS.includes(response.status) ? response.headers.get('location') : null;
  const contentType = response.headers.get('content-type')?.toLowerCase() ?? '';
  const type = contentType.replace(/;.*/, '').trim();
  if (location !== null || !TEXT.test(type)) {
    await response.body?.cancel();
    if (location !== null) return { location };
    throw new Error(`it is ${type} (HTTP ${response.status}), and web_fetch reads only text`);
  }
  const chunks: Uint8Array[] = [];
  let room = MOST_MB * 2 ** 20;
  for await (const chunk of response.body ?? []) {
    chunks.push(chunk);
    if ((room -= chunk.length) < 0) break;
  }
  const charset = /charset="?([\w-]+)/.exec(contentType)?.[1];
  return { response, cut: room < 0, page: { url: url.href, type, charset, bytes: Buffer.concat(chunks) } };
}

/** A large page takes seconds to convert, which the extension host must not spend. */
async function toMarkdown(page: Page, signal: AbortSignal): Promise<string> {
  const worker = new Worker(assetPath('markdown.worker.js'), {
    workerData: page,
    resourceLimits: { maxOldGenerationSizeMb: 1024 },
  });
  try {
    return (await once(worker, 'message', { signal }))[0] as string;
  } finally {
    void worker.terminate();
  }
}

export async function fetchPage(ctx: ToolContext, first: URL): Promise<string> {
  let url = first;
  for (let redirects = 0; redirects <= MOST_REDIRECTS; redirects++) {
    const reply = await inTime(ctx, url, (signal) => download(url, signal));
    if ('location' in reply) {
      url = webAddress(reply.location, url);
      await ctx.permit({ kind: 'fetch', url: url.href });
      continue;
    }
    const { response, page, cut } = reply;
    const markdown = (await inTime(ctx, url, (signal) => toMarkdown(page, signal))).trim();
    if (!response.ok)
      throw new Error(`${url.href} answered HTTP ${response.status}.\n${markdown.slice(0, 1000).toWellFormed()}`.trim());
    const parts = [
      redirects > 0 && `[Redirected to ${url.href}]`,
      markdown || '[The page has no text. It may need JavaScript.]',
      cut && `[Only the first ${MOST_MB} MB were read.]`,
    ];
    return bound(
      ctx.conversation,
      parts.filter(Boolean).join('\n'),
      Math.min(MOST_CHARS, resultLimit(ctx.conversation, ctx.agent)),
    );
  }
  throw new Error(`${first.href} redirects more than ${MOST_REDIRECTS} times.`);
}
