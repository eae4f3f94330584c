import { parentPort, workerData } from 'node:worker_threads';
import { decodeBuffer } from 'encoding-sniffer';
import Turndown from 'turndown';
import { inert } from '../../../protocol/text';
import { isIntricate, withoutTags } from './intricate';

export interface Page {
  url: string;
  type: string;
  charset?: string;
  bytes: Uint8Array;
}

const UNREAD = /^(head|script|style|noscript|template|svg|iframe|nav|button|select)$/i;

function absolute(address: string | null, base: string): string | undefined {
  const url = address && !address.startsWith('#') && URL.canParse(address, base) ? new URL(address, base) : undefined;
  return url && /^https?:$/.test(url.protocol) ? url.href : undefined;
}

function tableRow(content: string, row: HTMLElement): string {
  const isFirst = !row.previousElementSibling && !row.parentElement?.previousElementSibling?.querySelector('tr');
  return `\n|${content}${isFirst ? `\n|${' --- |'.repeat(row.children.length)}` : ''}`;
}

function fromHtml(html: string, base: string): string {
  if (isIntricate(html)) return withoutTags(html);
  const turndown = new Turndown({ headingStyle: 'atx', codeBlockStyle: 'fenced', bulletListMarker: '-' });
  // A model reads it, to whom `snake\_case` is only misleading.
  turndown.escape = (text) => text;
  const rules: Record<string, Turndown.Rule> = {
    link: {
      filter: 'a',
      replacement(content, link) {
        const href = absolute(link.getAttribute('href'), base);
        return href && content.trim() ? `[${content.trim()}](${href})` : content;
      },
    },
    image: { filter: 'img', replacement: (_content, image) => image.getAttribute('alt')?.replace(/.+/s, '[image: $&]') ?? '' },
    code: {
      filter: (node) => node.nodeName === 'PRE' && node.firstChild?.nodeName !== 'CODE',
      replacement: (_content, pre) => `\n\n\`\`\`\n${pre.textContent?.trimEnd()}\n\`\`\`\n\n`,
    },
    cell: { filter: ['th', 'td'], replacement: (content) => ` ${content.trim().replaceAll('|', '\\|').replace(/\n+/g, ' ')} |` },
    row: { filter: 'tr', replacement: tableRow },
    rows: { filter: ['thead', 'tbody', 'tfoot'], replacement: (content) => content },
    unread: { filter: (node) => UNREAD.test(node.nodeName), replacement: () => '' },
  };
  for (const [name, rule] of Object.entries(rules)) turndown.addRule(name, rule);
  return turndown.turndown(html);
}

const { url, type, charset, bytes } = workerData as Page;
const text = decodeBuffer(Buffer.from(bytes), { transportLayerEncodingLabel: charset, defaultEncoding: 'utf-8' });
const isHtml = type.includes('html') || (!type && /^\s*<(!doctype )?html/i.test(text));
parentPort?.postMessage(inert(isHtml ? fromHtml(text, url) : text));
