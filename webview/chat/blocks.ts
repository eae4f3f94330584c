// Markdown as blocks of HTML. While text streams, only its last blocks are parsed again.
import { Marked, type Token, type TokenizerExtension } from 'marked';
import remend from 'remend';

const escaped = (text: string): string => text.replace(/[&<>"']/g, (char) => `&#${char.charCodeAt(0)};`);

const BOLD = /^\*\*(?!\s)((?:[^*`\n]|`[^`\n]*`)+)(?<![\s\\])\*\*/;

/** CommonMark wants a space beside bold text that starts or ends with punctuation, and Chinese has none: `**注意：**这里`. */
const chineseBold: TokenizerExtension = {
  name: 'strong',
  level: 'inline',
  tokenizer(source) {
    const [raw, text = ''] = BOLD.exec(source) ?? [];
    if (!raw || !/\p{scx=Han}/u.test(source.slice(0, raw.length + 1))) return undefined;
    return { type: 'strong', raw, text, tokens: this.lexer.inlineTokens(text) };
  },
};

const marked = new Marked({
  extensions: [chineseBold],
  breaks: true,
  // What looks like a tag in an answer is far more often a type argument or a placeholder, so it stays text.
  tokenizer: { html: () => undefined, tag: () => undefined },
  renderer: {
    // Loading an image would tell its server whatever is in the address.
    image: ({ href, text }) => `<a href="${escaped(href)}">${escaped(text || href)}</a>`,
    checkbox: ({ checked }) => (checked ? '☑ ' : '☐ '),
  },
});

/** Later text can still change the last block, and join it to the one before. */
const OPEN_TOKENS = 3;

const htmlOf = (tokens: Token[]): string[] => tokens.map((token) => marked.parser([token])).filter(Boolean);

export class Blocks {
  #frozenText = '';
  #frozen: string[] = [];

  of(markdown: string, streaming: boolean): string[] {
    const text = markdown.replace(/\r\n?/g, '\n');
    if (!streaming) return htmlOf(marked.lexer(text));
    if (!text.startsWith(this.#frozenText)) [this.#frozenText, this.#frozen] = ['', []];
    const finished = marked.lexer(text.slice(this.#frozenText.length)).slice(0, -OPEN_TOKENS);
    const frozenText = this.#frozenText + finished.map(({ raw }) => raw).join('');
    if (text.startsWith(frozenText)) {
      this.#frozenText = frozenText;
      this.#frozen.push(...htmlOf(finished));
    }
    const rest = remend(text.slice(this.#frozenText.length), { linkMode: 'text-only', katex: false, htmlTags: false });
    return [...this.#frozen, ...htmlOf(marked.lexer(rest))];
  }
}
