import { signal } from '@preact/signals';
import type { RefObject } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { ChatView } from '../../src/protocol/view/chat';
import { act, ask } from './actions';

const AT_END_PX = 8;
const LOAD_AHEAD_PX = 400;

/** Whether the transcript follows the stream, which it does only while the user is at its end. */
export const following = signal(true);

function follow(value: boolean): void {
  if (following.peek() === value) return;
  following.value = value;
  void ask({ type: 'follow', following: value });
}

export function jumpToLatest(later: boolean): void {
  if (later) act({ type: 'page', to: 'latest' });
  follow(true);
}

/** Keeps the reader's place while items come and go at either end, and loads a page when an end comes near. */
export function useScrolling(view: ChatView): RefObject<HTMLDivElement | null> {
  const scroller = useRef<HTMLDivElement>(null);
  const latest = useRef(view);
  const settle = useRef<() => void>(null);
  latest.current = view;

  useLayoutEffect(() => {
    const element = scroller.current;
    const list = element?.firstElementChild;
    if (!element || !list) return;
    let place: { item: HTMLElement; top: number } | undefined;
    let lastTop = 0;
    let paging = false;
    const gap = (): number => element.scrollHeight - element.scrollTop - element.clientHeight;
    const remember = (): void => {
      lastTop = element.scrollTop;
      const items = following.peek() ? [] : list.querySelectorAll<HTMLElement>(':scope > .item');
      const item = [...items].find(({ offsetTop, offsetHeight }) => offsetTop + offsetHeight > lastTop);
      place = item && { item, top: item.offsetTop };
    };
    const loadIfNear = (): void => {
      const { earlier, later } = latest.current;
      const to = following.peek()
        ? undefined
        : earlier && lastTop < LOAD_AHEAD_PX
          ? 'earlier'
          : later && gap() < LOAD_AHEAD_PX
            ? 'later'
            : undefined;
      if (!to || paging) return;
      paging = true;
      void ask({ type: 'page', to }).then(() => (paging = false));
    };
    const onScroll = (): void => {
      if (gap() <= AT_END_PX && !latest.current.later) follow(true);
      else if (element.scrollTop < lastTop - 1) follow(false);
      remember();
      loadIfNear();
    };
    settle.current = () => {
      // The user may have scrolled up since the last scroll event.
      if (following.peek() && element.scrollTop < lastTop - 1 && gap() > AT_END_PX && !paging) follow(false);
      if (following.peek()) element.scrollTop = element.scrollHeight;
      else if (place?.item.isConnected && place.item.offsetTop !== place.top)
        element.scrollTop += place.item.offsetTop - place.top;
      remember();
    };
    // What the user opens stays under the pointer.
    const onClick = ({ target }: MouseEvent): void => {
      if (target instanceof Element && target.closest('[aria-expanded="false"]') && element.scrollTop > 0) follow(false);
      remember();
    };
    // While it deletes text, the browser lays a field out a line too short, which pulls the transcript back by as much.
    const onInput = (): void => {
      if (following.peek()) element.scrollTop = element.scrollHeight;
    };
    const resizes = new ResizeObserver(() => {
      settle.current?.();
      if (gap() <= AT_END_PX && !latest.current.later) follow(true);
    });
    following.value = true;
    resizes.observe(list);
    resizes.observe(element);
    element.addEventListener('scroll', onScroll, { passive: true });
    element.addEventListener('click', onClick);
    document.addEventListener('input', onInput);
    return () => {
      resizes.disconnect();
      document.removeEventListener('input', onInput);
    };
  }, []);

  // After every redraw: content that shrinks and grows again within one frame would look like the user scrolling up.
  useLayoutEffect(() => settle.current?.(), [view, following.value]);
  useLayoutEffect(() => {
    const element = scroller.current;
    const item = view.reveal && element?.querySelector<HTMLElement>(`[data-key="${view.reveal.item}"]`);
    if (!element || !item) return;
    settle.current?.();
    element.scrollTop = item.offsetTop;
    // The real event comes only with the next frame, by when new text could have pulled the view back to the end.
    element.dispatchEvent(new Event('scroll'));
  }, [view.reveal]);
  return scroller;
}
