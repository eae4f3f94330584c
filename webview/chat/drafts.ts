// What the user has typed. The editor keeps it for the page, so it survives a reload.
import { type Signal, signal } from '@preact/signals';
import type { ChatView } from '../../src/protocol/view/chat';
import type { ComposerDraft } from '../../src/protocol/view/messages';
import { editor } from '../common/host';
import { ask } from './actions';

const MOST_HISTORY = 50;
const MOST_HISTORY_CHARS = 10_000;
const MOST_SAVED_DRAFTS = 20;

export const EMPTY_DRAFT: ComposerDraft = { text: '', attachments: [], images: [] };

interface Saved {
  drafts: Record<string, ComposerDraft>;
  history: string[];
}

const saved: Saved = { drafts: {}, history: [], ...(editor.getState() as Saved | undefined) };
const drafts = new Map<string, Signal<ComposerDraft>>();

export const isEmpty = ({ text, attachments, images }: ComposerDraft): boolean =>
  !text.trim() && attachments.length + images.length === 0;

function save(key: string, draft: ComposerDraft): void {
  const others = Object.entries(saved.drafts).filter(([other]) => other !== key);
  const own = isEmpty(draft) ? [] : [[key, { ...draft, images: [] }] as const];
  saved.drafts = Object.fromEntries([...others.slice(-MOST_SAVED_DRAFTS), ...own]);
  editor.setState(saved);
}

/** The extension keeps a draft's images, and is told only when they change. */
function keepImages(name: string, draft: Signal<ComposerDraft>): void {
  let kept = draft.peek().images;
  void ask<ComposerDraft['images']>({ type: 'loadImages', draft: name }).then((reply) => {
    if (reply?.value.length) draft.value = { ...draft.value, images: [...reply.value, ...draft.value.images] };
  });
  draft.subscribe(({ images }) => {
    if (images !== kept && images.length + kept.length > 0) void ask({ type: 'saveImages', draft: name, images });
    kept = images;
  });
}

/** Each child has its own draft. The lead's is shared by all conversations, since an empty one does not outlive its window. */
export function draftOf({ key, ancestors }: Pick<ChatView, 'key' | 'ancestors'>): Signal<ComposerDraft> {
  const name = ancestors.length === 0 ? 'lead' : key;
  let draft = drafts.get(name);
  if (!draft) {
    drafts.set(name, (draft = signal(saved.drafts[name] ?? EMPTY_DRAFT)));
    draft.subscribe((value) => save(name, value));
    keepImages(name, draft);
  }
  return draft;
}

/** Latest first. */
export const history = (): string[] => saved.history;

export function remember(text: string): void {
  if (!text.trim() || text.length > MOST_HISTORY_CHARS) return;
  saved.history = [text, ...saved.history.filter((old) => old !== text)].slice(0, MOST_HISTORY);
  editor.setState(saved);
}
