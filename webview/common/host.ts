// The page's end of the channel to the extension.
import { signal } from '@preact/signals';
import * as l10n from '@vscode/l10n';
import type { Attachment, HostMessage, PageMessage } from '../../src/protocol/view/messages';
import { patched } from '../../src/protocol/view/patch';

/** After a redraw the page rests this many times as long as that took, which leaves the keyboard most of the time. */
const REST_FACTOR = 4;
const LONGEST_REST_MS = 500;

declare function acquireVsCodeApi(): {
  postMessage(message: PageMessage): void;
  getState(): unknown;
  setState(state: unknown): void;
};

export const editor = acquireVsCodeApi();

l10n.config({ contents: document.getElementById('strings')?.textContent ?? '{}' });

/** Undefined until the first delta. */
export const received = signal<unknown>();
/** What went wrong with the user's last action. */
export const failure = signal<string>();
/** Changes each time that the extension asks for the focus. */
export const focusRequest = signal<{ attachments: Attachment[] }>();

const replies = new Map<number, (reply: Extract<HostMessage, { type: 'reply' }>) => void>();
let lastId = 0;
/** Undefined while the whole view is awaited. */
let expected: number | undefined;
let clockSkew = 0;
let latest: unknown;
let resting = false;

export const hostTime = (): number => Date.now() + clockSkew;

/** Resolves with undefined when it failed, which `failure` then explains. */
export function request<Value>(action: unknown): Promise<{ value: Value } | undefined> {
  const id = ++lastId;
  editor.postMessage({ id, action });
  return new Promise((resolve) => {
    replies.set(id, ({ value, error }) => {
      replies.delete(id);
      resolve(error === undefined ? { value: value as Value } : undefined);
    });
  });
}

function handshake(): void {
  expected = undefined;
  editor.postMessage('ready');
}

function applyDelta({ number, now, patch }: Extract<HostMessage, { type: 'delta' }>): void {
  if (number !== 0 && number !== expected) {
    if (expected !== undefined) handshake();
    return;
  }
  expected = number + 1;
  if (number === 0) clockSkew = now - Date.now();
  latest = patched(latest, patch);
  // Another conversation or agent shows at once, so that no key press goes to the old one.
  if ('set' in patch) received.value = latest;
  else redraw();
}

function redraw(): void {
  if (resting || received.peek() === latest) return;
  resting = true;
  const start = performance.now();
  received.value = latest;
  // By then the components have been drawn. Reading a height adds the layout to what is measured.
  queueMicrotask(() => {
    void document.body.offsetHeight;
    setTimeout(wake, Math.min(LONGEST_REST_MS, REST_FACTOR * (performance.now() - start)));
  });
}

function wake(): void {
  resting = false;
  redraw();
}

export function connect(): void {
  window.addEventListener('message', ({ data }: MessageEvent<HostMessage>) => {
    if (data.type === 'delta') applyDelta(data);
    if (data.type === 'reply') {
      // What the user has asked for does not wait.
      received.value = latest;
      failure.value = data.error ?? failure.value;
      replies.get(data.id ?? 0)?.(data);
    }
    if (data.type === 'focus') focusRequest.value = { attachments: data.attachments };
  });
  handshake();
}
