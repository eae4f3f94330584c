import { join } from 'node:path';
import type { FrameLocator, Page } from 'playwright-core';
import { vi } from 'vitest';
import { removeFolder } from '../folders';
import type { EditorWindow } from './code-server';
import type { HostFunction } from './driver';
import { THEMES, type Profile } from './profile';

type Text = string | RegExp;

/** Shoal's throttle, VS Code's own delay, and time to draw. */
const TREE_REFRESH_STAGES_MS = [250, 200, 100];

/** A running editor. Its getters are Playwright locators, so they wait by themselves. */
export class Editor {
  readonly page: Page;
  readonly workspace: string;
  /** Shoal's data folder. */
  readonly home: string;
  readonly #window: EditorWindow;
  readonly #profile: Profile;

  constructor(window: EditorWindow, profile: Profile) {
    this.#window = window;
    this.#profile = profile;
    this.page = window.page;
    this.workspace = profile.workspace;
    this.home = profile.env.SHOAL_HOME;
    this.page.setDefaultTimeout(60_000);
  }

  async ready() {
    await this.page.locator('.monaco-workbench').waitFor({ timeout: 120_000 });
    await this.evaluate(() => {});
  }

  /** Runs a function in the extension host. It may use `require` but nothing from the test's scope; values cross as JSON. */
  evaluate<Argument, Result>(action: HostFunction<Argument, Result>, argument?: Argument) {
    return this.#profile.driver.evaluate(action, argument);
  }

  /** Runs a command by its id and waits for it to end. For one that asks the user something, use `palette`. */
  command(id: string, ...args: unknown[]) {
    return this.evaluate((vscode, [id, args]) => vscode.commands.executeCommand(id, ...args), [id, args] as const);
  }

  /** Changes a user setting. */
  configure(name: string, value: unknown) {
    return this.evaluate((vscode, { name, value }) => vscode.workspace.getConfiguration().update(name, value, true), {
      name,
      value,
    });
  }

  async setTheme(theme: keyof typeof THEMES) {
    await this.configure('workbench.colorTheme', THEMES[theme]);
    await this.page.locator(`.monaco-workbench.${{ dark: 'vs-dark', light: 'vs', contrast: 'hc-black' }[theme]}`).waitFor();
  }

  /** Runs a command as a user does, by its title. */
  async palette(title: string) {
    // A view that is still taking the focus closes the palette.
    const attempt = async () => {
      await this.command('workbench.action.showCommands');
      await this.quickInput.fill(`>${title}`, { timeout: 10_000 });
      await this.quickPickRows.filter({ hasText: title }).first().click({ timeout: 10_000 });
    };
    await vi.waitFor(attempt, 60_000);
  }

  get quickInput() {
    return this.page.locator('.quick-input-box input').filter({ visible: true });
  }

  get quickPickRows() {
    return this.page.locator('.quick-input-list .monaco-list-row').filter({ visible: true });
  }

  pick(label: Text) {
    return this.quickPickRows.filter({ hasText: label }).first().click();
  }

  /** Types into the open input box and accepts it. */
  async answer(text: string) {
    await this.quickInput.fill(text);
    await this.quickInput.press('Enter');
  }

  treeItem(name: Text) {
    return this.page.locator('.part.sidebar').getByRole('treeitem', { name });
  }

  /** Clicks one of the buttons that a tree row shows under the pointer. */
  async treeAction(item: Text, action: Text) {
    await this.treeItem(item).waitFor();
    // VS Code drops the argument of a click that lands while it refreshes the row's parent, so the rows settle first.
    const rows = async () => (await this.treeItem(/^\D/).allInnerTexts()).join().replace(/[\d.]+/g, '');
    for (let tries = 0, before, now = await rows(); now !== before && tries < 8; tries++) {
      await this.#outlastTreeRefresh();
      [before, now] = [now, await rows()];
    }
    const row = this.treeItem(item);
    // A live tree can move the row away from under the pointer, and another row's tooltip can cover it.
    const attempt = async () => {
      await this.page.mouse.move(0, 0);
      await row.hover({ timeout: 3000 });
      await row.getByRole('button', { name: action }).click({ timeout: 3000 });
    };
    await vi.waitFor(attempt, 60_000);
  }

  /** Waits on the extension host's own timers, with a round trip to the window after each, so it slows down when they do. */
  #outlastTreeRefresh() {
    return this.evaluate(async (vscode, stages) => {
      for (const ms of stages) {
        await new Promise((resolve) => setTimeout(resolve, ms));
        await vscode.commands.executeCommand('noop');
      }
    }, TREE_REFRESH_STAGES_MS);
  }

  toast(text: Text = '') {
    return this.page.locator('.notification-toast').filter({ hasText: text });
  }

  /** For a notification that follows three others within a second, which VS Code shows no toast for. */
  async untilNotified(text: Text) {
    // The list closes by itself whenever it falls empty.
    const look = async () => {
      await this.command('notifications.showList');
      await this.page.locator('.notifications-center').getByText(text).waitFor({ timeout: 1000 });
    };
    await vi.waitFor(look, 60_000);
    await this.command('notifications.hideList');
  }

  get dialog() {
    return this.page.locator('.monaco-dialog-box');
  }

  get terminal() {
    return this.page.locator('.xterm-rows').filter({ visible: true });
  }

  /** The page of one of Shoal's webviews: the sidebar's, or the one in an editor tab. */
  webview(place: 'view' | 'tab'): FrameLocator {
    const inView = '[src*="purpose=webviewView"]';
    const frame = `iframe.webview.ready[src*="extensionId=shoal.shoal"]${place === 'view' ? inView : `:not(${inView})`}`;
    return this.page.locator(frame).filter({ visible: true }).contentFrame().frameLocator('#active-frame');
  }

  get chat() {
    return this.webview('view');
  }

  /** Shows Shoal's sidebar and waits until the chat is ready. */
  async openChat() {
    const tab = this.page.locator('.activitybar').getByRole('tab', { name: /^Shoal/ });
    if ((await tab.getAttribute('aria-expanded')) !== 'true') await tab.click();
    await this.chat.locator('body[data-ready]').waitFor({ state: 'attached' });
    return this.chat;
  }

  /** Sends a message from the chat's composer. */
  async send(text: string) {
    const composer = (await this.openChat()).locator('textarea').last();
    await composer.fill(text);
    await composer.press('Enter');
  }

  async resizeSidebar(width: number) {
    const box = (await this.page.locator('.part.sidebar').boundingBox())!;
    const y = box.y + 10;
    await this.page.mouse.move(box.x + box.width, y);
    await this.page.mouse.down();
    await this.page.mouse.move(box.x + width, y, { steps: 4 });
    await this.page.mouse.up();
    await this.page.mouse.move(0, 0);
  }

  /** Reloads the window, which starts a new extension host. */
  async reload() {
    await Promise.all([this.page.waitForEvent('framenavigated', (frame) => frame === this.page.mainFrame()), this.#leaveHost()]);
    await this.ready();
  }

  async #leaveHost() {
    await this.evaluate((vscode) => void setTimeout(() => vscode.commands.executeCommand('workbench.action.reloadWindow')));
    this.#profile.driver.forgetHost();
  }

  /** Kills this editor's extension host as a crash would. `meanwhile` runs before the window is loaded again. */
  async crashAndReload(meanwhile?: () => unknown) {
    const pid = await this.evaluate(() => process.pid);
    process.kill(pid, 'SIGKILL');
    const address = this.page.url();
    // Left open, the window would start another host by itself.
    await this.page.goto('about:blank');
    this.#profile.driver.forgetHost();
    await meanwhile?.();
    await this.page.goto(address, { waitUntil: 'commit' });
    await this.ready();
  }

  /** Saves `test-results/<name>.png`, of the window or only its sidebar, and returns the path. */
  async screenshot(name: string, area: 'window' | 'sidebar' = 'window') {
    const path = join('test-results', `${name.replace(/[^\w-]+/g, '-')}.png`);
    await (area === 'window' ? this.page : this.page.locator('.part.sidebar')).screenshot({
      path,
      animations: 'disabled',
      timeout: 20_000,
    });
    return path;
  }

  async close() {
    await this.#window.close();
    this.#profile.driver.close();
    await removeFolder(this.#profile.folder);
  }
}
