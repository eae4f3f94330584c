/**
 * The parts of the chat page, for UI tests:
 *
 *     const chat = await chatPage(editor);
 *     await chat.send('Go');
 *     await chat.row('Map packages', 'done').waitFor();
 *     await chat.decide('Fix tests', 'Allow');
 */
import axe from 'axe-core';
import type { FrameLocator, Locator } from 'playwright-core';
import type { Status } from '../../src/protocol/tree';
import type { ToolItem } from '../../src/protocol/view/chat';
import type { Editor } from '../support/editor';

type Text = string | RegExp;

export const button = (within: Locator | FrameLocator, name: Text) => within.getByRole('button', { name, exact: true });

export class ChatPage {
  constructor(readonly frame: FrameLocator) {}

  /** Test ids: answer, message, tool-row, diff, card, phase, round, changes, worktree, evidence, thought, notices, compacted,
   * ending, working, code-block, request, background, resume, welcome, intro, chip and totals. */
  part(id: string, text: Text = '') {
    return this.frame.getByTestId(id).filter({ hasText: text });
  }

  button(name: Text) {
    return button(this.frame, name);
  }

  get composer() {
    return this.frame.getByRole('textbox', { name: 'Message', exact: true });
  }

  get transcript() {
    return this.frame.getByRole('log');
  }

  /** What went wrong with the last action. */
  get alert() {
    return this.frame.getByRole('alert');
  }

  async send(text: string) {
    await this.composer.fill(text);
    await this.composer.press('Enter');
  }

  answer(text: Text = '') {
    return this.part('answer', text);
  }

  message(text: Text = '') {
    return this.part('message', text);
  }

  card(text: Text = '') {
    return this.part('card', text);
  }

  tool(text: Text = '', state?: ToolItem['state']) {
    return this.frame.locator(`[data-testid="tool-row"]${state ? `[data-state="${state}"]` : ''}`).filter({ hasText: text });
  }

  /** A child's row in a card. Its buttons are "Interrupt <label>", "Details of <label>", "Move to background", "Review changes",
   * "Undo changes", "Redo changes", "Merge", "Discard" and "Send to parent". */
  row(label?: Text, status?: Status) {
    const rows = this.transcript.locator(`[data-testid="agent-row"]${status ? `[data-status="${status}"]` : ''}`);
    return label === undefined ? rows : rows.filter({ has: button(this.frame, label) });
  }

  /** Opens a child's transcript, after which `send` writes to that child. */
  async open(label: string) {
    await button(this.row(label), label).click();
    await this.shows(label);
  }

  shows(label: Text) {
    return this.frame.locator('[aria-current="page"]').filter({ hasText: label }).waitFor();
  }

  async backToLead() {
    await button(this.frame.getByRole('navigation'), 'Lead').click();
    await this.frame.locator('main[data-agent="lead"]').waitFor();
  }

  /** By the asker's name, or anything else that it says. */
  request(text: Text = '') {
    return this.part('request', text);
  }

  /** Clicks "Allow", "Allow for this conversation", "Always", "Deny", "Continue", "Stop all" or one of a question's options. */
  decide(request: Text, choice: Text) {
    return button(this.request(request), choice).click();
  }

  async refuse(request: Text, reason: string) {
    await this.decide(request, 'Give a reason');
    await this.reply(request, reason);
  }

  /** Types the answer to a question. */
  async reply(request: Text, text: string) {
    const field = this.request(request).getByRole('textbox');
    await field.fill(text);
    await field.press('Enter');
  }

  /** Waits until the agent on screen and all below it have ended. */
  idle() {
    return this.frame.locator('main[data-busy="false"]').waitFor();
  }
}

export async function chatPage(editor: Editor) {
  return new ChatPage(await editor.openChat());
}

/** Waits for the new page, since the old one stays a moment longer and would swallow a click. */
export async function reloadPage(editor: Editor, { frame }: ChatPage) {
  await frame.locator('body').evaluate(({ dataset }) => (dataset.old = ''));
  await editor.command('workbench.action.webview.reloadWebviewAction');
  await frame.locator('body[data-ready]:not([data-old])').waitFor();
}

/** What axe-core finds wrong with a page, as "rule: element" lines. */
export async function accessibilityFaults(frame: FrameLocator, backdrop: 'sideBar' | 'editor') {
  const page = (await (await frame.locator('body').elementHandle())!.ownerFrame())!;
  // The page is transparent, and axe cannot see the part of the workbench behind it.
  await page.evaluate((backdrop) => (document.body.style.background = `var(--vscode-${backdrop}-background)`), backdrop);
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate<axe.AxeResults>('axe.run({ preload: false })');
  return violations.flatMap(({ id, nodes }) =>
    nodes.map(({ html, any }) => `${id}: ${html.slice(0, 120)} ${any[0]?.message ?? ''}`),
  );
}

/** Presses Enter while an input method is composing `text` in the field, and then commits it. */
export async function composeAndPressEnter(editor: Editor, field: Locator, text: string) {
  await field.focus();
  const devtools = await editor.page.context().newCDPSession(editor.page);
  await devtools.send('Input.imeSetComposition', { text, selectionStart: text.length, selectionEnd: text.length });
  await devtools.send('Input.dispatchKeyEvent', { type: 'rawKeyDown', key: 'Enter', code: 'Enter', windowsVirtualKeyCode: 13 });
  await devtools.send('Input.insertText', { text });
  await devtools.detach();
}
