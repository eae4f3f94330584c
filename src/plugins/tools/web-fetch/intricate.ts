// Converting a page takes time that grows faster than its elements and its runs of spaces, and a stack as deep as they are nested.

const MOST_ELEMENTS = 100_000;
const MOST_LEVELS = 500;
/** The sum of each run's length squared: one run of 45,000. */
const MOST_SPACE_COST = 2e9;
const TAG = /<(\/?)([a-z][a-z\d-]*)/gi;
/** Void elements, and those that the next of their kind closes. */
const NEEDS_NO_END =
  /^(a|area|base|br|col|colgroup|d[dt]|embed|hr|img|input|li|link|meta|opt(ion|group)|p|param|r[pt]|source|t[dhr]|tbody|track|wbr)$/;
const UNREAD = /<(script|style)\b[^]*?(?:<\/\1|$)[^<>]*>?|<!--[^]*?(?:-->|$)|<svg\b[^]*?(?:<\/svg>|$)/gi;

/** Goes by the text alone, since building the tree is part of the cost. */
export function isIntricate(html: string): boolean {
  let spaceCost = 0;
  for (const [run] of html.matchAll(/\s{2,}/g)) spaceCost += run.length ** 2;
  if (spaceCost > MOST_SPACE_COST) return true;
  const open = new Map<string, number>();
  let elements = 0;
  let depth = 0;
  for (const [, isEnd, written = ''] of html.replace(UNREAD, '').matchAll(TAG)) {
    if (!isEnd && ++elements > MOST_ELEMENTS) return true;
    const name = written.toLowerCase();
    const count = open.get(name) ?? 0;
    if (NEEDS_NO_END.test(name) || (isEnd && count === 0)) continue;
    const step = isEnd ? -1 : 1;
    open.set(name, count + step);
    if ((depth += step) > MOST_LEVELS) return true;
  }
  return false;
}

export function withoutTags(html: string): string {
  const text = html
    .replace(UNREAD, '')
    .replace(/<(br|div|h\d|li|p|tr)\b[^<>]*>/gi, '\n')
    .replace(/<\/?[a-z!][^<>]*>/gi, ' ')
    .replace(/\s+/g, (gap) => (gap.includes('\n') ? '\n' : ' '));
  return `[The page is too intricate for Markdown, so its tags were taken out.]\n${text.trim()}`;
}
