import DOMPurify from 'dompurify';
import { type ComponentChild, h, type VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { Memo } from '../common/controls';
import { act } from './actions';
import { Blocks } from './blocks';
import { CodeBlock } from './code-block';
import { fileInCode, type FileLink, parseFileLink, PATH_WITH_LINE } from './file-links';
import './markdown.css';

const SANITISING = {
  ALLOWED_TAGS: 'a blockquote br code del em h1 h2 h3 h4 h5 h6 hr li ol p pre strong table tbody td th thead tr ul'.split(' '),
  ALLOWED_ATTR: ['href', 'class', 'start', 'align'],
  // Web addresses, and what has no scheme but a file name's `:line`.
  ALLOWED_URI_REGEXP: /^(https?:|mailto:|[^:]*(:\d+([:-]\d+)?)?$)/i,
  RETURN_DOM_FRAGMENT: true as const,
};

export function OpenFile({ link, children }: { link: FileLink; children: ComponentChild }): VNode {
  const open = (event: MouseEvent): void => {
    event.preventDefault();
    // The editor would treat the click as a jump within the page.
    event.stopPropagation();
    act({ type: 'open', ...link });
  };
  return (
    <a href="#" title={link.path} onClick={open}>
      {children}
    </a>
  );
}

function withFileLinks(text: string): ComponentChild[] {
  const parts: ComponentChild[] = [];
  let from = 0;
  for (const { 0: match, index } of text.matchAll(PATH_WITH_LINE)) {
    const link = parseFileLink(match);
    parts.push(text.slice(from, index), link ? <OpenFile link={link}>{match}</OpenFile> : match);
    from = index + match.length;
  }
  return [...parts, text.slice(from)];
}

function pathIn(href: string): string {
  try {
    return decodeURIComponent(href);
  } catch {
    return href;
  }
}

/** Turns sanitised nodes into components, so that a block that is still growing keeps its elements and the user's selection. */
function convert(node: Node, growing: boolean, inLink = false): ComponentChild {
  const text = node.textContent ?? '';
  if (!(node instanceof Element)) return inLink ? text : withFileLinks(text);
  const tag = node.localName;
  if (tag === 'pre') {
    const language = node.firstElementChild?.className.replace('language-', '');
    return <CodeBlock code={text.replace(/\n$/, '')} language={language} growing={growing} />;
  }
  if (tag === 'code') {
    const link = inLink ? undefined : fileInCode(text);
    return link ? <OpenFile link={link}>{h('code', null, text)}</OpenFile> : <code>{text}</code>;
  }
  const children = [...node.childNodes].map((child) => convert(child, growing, inLink || tag === 'a'));
  if (tag === 'a') {
    const href = node.getAttribute('href') ?? '';
    if (/^(https?|mailto):/i.test(href)) return h('a', { href, title: href }, children);
    const link = parseFileLink(pathIn(href));
    return link ? <OpenFile link={link}>{children}</OpenFile> : children;
  }
  // An answer's headings are not the page's outline, and their levels follow no order.
  if (/^h\d$/.test(tag)) return h('div', { class: tag, role: 'heading', 'aria-level': 2 }, children);
  const element: ComponentChild = h(
    tag,
    { start: node.getAttribute('start') ?? undefined, align: node.getAttribute('align') ?? undefined },
    children,
  );
  return tag === 'table' ? h('div', { class: 'wide', tabIndex: 0 }, element) : element;
}

function Block({ html, growing }: { html: string; growing: boolean }): VNode {
  const nodes = DOMPurify.sanitize(html, SANITISING)?.childNodes ?? [];
  return <>{[...nodes].map((node) => convert(node, growing))}</>;
}

export function Markdown({ text, streaming = false }: { text: string; streaming?: boolean }): VNode {
  const parser = useMemo(() => new Blocks(), []);
  const blocks = useMemo(() => parser.of(text, streaming), [text, streaming]);
  return (
    <div class="markdown">
      {blocks.map((html, k) => {
        const growing = streaming && k === blocks.length - 1;
        return (
          <Memo key={k} on={[html, growing]}>
            <Block html={html} growing={growing} />
          </Memo>
        );
      })}
    </div>
  );
}
