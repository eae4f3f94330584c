// The page's end of the channel to the extension.
import { signal } from '@preact/signals';
import * as l10n from '@vscode/l10n';
import type { Attachment, HostMessage, PageMessage } from '../../src/protocol/view/messages';
import { patched } from '../../src/protocol/view/patch';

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
  received.value = patched(received.value, patch);
}

export function connect(): void {
  window.addEventListener('message', ({ data }: MessageEvent<HostMessage>) => {
    if (data.type === 'delta') applyDelta(data);
    if (data.type === 'reply') {
      failure.value = data.error ?? failure.value;
      replies.get(data.id ?? 0)?.(data);
    }
    if (data.type === 'focus') focusRequest.value = { attachments: data.attachments };
  });
  handshake();
}
