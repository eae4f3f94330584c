import { randomBytes } from 'node:crypto';
import * as vscode from 'vscode';
import type * as z from 'zod';
import { messageOf } from '../../protocol/text';
import { type HostMessage, pageMessage } from '../../protocol/view/messages';
import { diff } from '../../protocol/view/patch';

const FRAME_MS = 33;

interface Page<Action> {
  name: 'chat' | 'trajectory';
  actions: z.ZodType<Action>;
  /** All that the page should show now. It must share nothing that is changed later. */
  view(): unknown;
  /** What it returns or throws is the page's reply. */
  handle(action: Action): unknown;
  visible(): boolean;
}

/** The host's end of a page: it loads the page, checks what the page asks, and sends numbered deltas of its view. */
export class Channel<Action> implements vscode.Disposable {
  readonly #listener: vscode.Disposable;
  /** Undefined until the page is ready. */
  #number?: number;
  #sent: unknown;
  #held: HostMessage[] = [];
  #timer?: ReturnType<typeof setTimeout>;
  #due = Infinity;

  constructor(
    private readonly webview: vscode.Webview,
    extension: vscode.Uri,
    private readonly page: Page<Action>,
  ) {
    const root = vscode.Uri.joinPath(extension, 'dist', 'webview');
    this.#listener = webview.onDidReceiveMessage((message: unknown) => void this.#receive(message));
    webview.options = { enableScripts: true, localResourceRoots: [root] };
    webview.html = html(webview, root, page.name);
  }

  /** The view may have changed. All changes within `delayMs` go out as one delta. */
  invalidate(delayMs = FRAME_MS): void {
    const due = performance.now() + delayMs;
    if (due >= this.#due) return;
    clearTimeout(this.#timer);
    this.#due = due;
    this.#timer = setTimeout(() => this.#flush(), delayMs);
  }

  post(message: HostMessage): void {
    if (this.#number === undefined) this.#held.push(message);
    else void this.webview.postMessage(message);
  }

  dispose(): void {
    clearTimeout(this.#timer);
    this.#number = undefined;
    this.#listener.dispose();
  }

  #flush(): void {
    clearTimeout(this.#timer);
    this.#due = Infinity;
    if (this.#number === undefined || (this.#number > 0 && !this.page.visible())) return;
    try {
      const view = this.page.view();
      const patch = diff(this.#sent, view);
      this.#sent = view;
      if (patch) this.post({ type: 'delta', number: this.#number++, now: Date.now(), patch });
    } catch (error) {
      this.post({ type: 'reply', error: messageOf(error) });
    }
  }

  async #receive(raw: unknown): Promise<void> {
    const message = pageMessage.safeParse(raw).data;
    if (message === undefined) return;
    if (message === 'ready') {
      this.#number = 0;
      this.#sent = undefined;
      this.#flush();
      for (const held of this.#held.splice(0)) this.post(held);
      return;
    }
    try {
      const action = this.page.actions.safeParse(message.action).data;
      if (action === undefined) throw new Error(vscode.l10n.t('The page sent a request that Shoal does not know.'));
      const value: unknown = await this.page.handle(action);
      this.#flush();
      this.post({ type: 'reply', id: message.id, value });
    } catch (error) {
      this.post({
        type: 'reply',
        id: message.id,
        error: error instanceof vscode.CancellationError ? undefined : messageOf(error),
      });
    }
  }
}

function html(webview: vscode.Webview, root: vscode.Uri, page: string): string {
  const asset = (extension: string): string => webview.asWebviewUri(vscode.Uri.joinPath(root, `${page}.${extension}`)).toString();
  const nonce = randomBytes(16).toString('base64');
  const own = webview.cspSource;
  const strings = JSON.stringify(vscode.l10n.bundle ?? {}).replaceAll('<', '\\u003c');
  return `<!doctype html>
<html lang="${encodeURIComponent(vscode.env.language)}">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'nonce-${nonce}'; style-src ${own}; font-src ${own}; img-src data:; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Shoal</title>
<link rel="stylesheet" href="${asset('css')}">
<script type="application/json" id="strings">${strings}</script>
<script type="module" nonce="${nonce}" src="${asset('js')}"></script>
</head>
<body></body>
</html>`;
}
