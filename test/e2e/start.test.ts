import { once } from 'node:events';
import { mkdirSync, symlinkSync } from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import { join, resolve } from 'node:path';
import { chromium } from 'playwright-core';
import { expect, inject, onTestFinished, test, vi } from 'vitest';
import { CACHE } from '../../scripts/lib/editors.mjs';
import { startProgram } from '../support/cli';
import { DEMO_REQUEST } from '../support/demo';
import { BROWSER_FLAGS } from '../support/editor/code-server';
import { systemEnv } from '../support/environment';
import { useFolder } from '../support/fixtures';

const installation = inject('editor');

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return String(port);
}

test('npm start opens a password-protected editor that plays the demo', async ({ skip }) => {
  if (installation.kind === 'desktop') {
    console.warn('`npm start` is not tested in this run: its test needs code-server and Chromium.');
    return skip();
  }
  const home = useFolder();
  mkdirSync(join(home, '.cache/shoal'), { recursive: true });
  symlinkSync(join(CACHE, 'editor'), join(home, '.cache/shoal/editor'));
  const env = { ...systemEnv(), HOME: home, DISPLAY: '', WAYLAND_DISPLAY: '' };
  const start = startProgram([process.execPath, 'scripts/start.mjs', '--browser', '--port', await freePort()], {
    workspace: resolve('.'),
    env,
  });
  onTestFinished(async () => void (start.child.kill(), await start.ended));
  const [, address, password] = await vi.waitUntil(() => /Address: +(\S+)\nPassword: (\S+)/.exec(start.output.stdout), 120_000);

  const browser = await chromium.launch({
    executablePath: installation.chromium,
    args: BROWSER_FLAGS,
  });
  onTestFinished(() => browser.close());
  const page = await browser.newPage();
  page.setDefaultTimeout(90_000);
  await page.goto(address!);
  await page.locator('input[type=password]').fill(password!);
  await page.keyboard.press('Enter');
  await page.getByRole('button', { name: /Yes, I trust/ }).click();
  await page
    .locator('.activitybar')
    .getByRole('tab', { name: /^Shoal/ })
    .click();

  const chat = page.frameLocator('iframe.webview.ready').frameLocator('#active-frame');
  await chat.locator('body[data-ready]').getByText(/demo/i).first().waitFor();
  await chat.locator('textarea').last().fill(DEMO_REQUEST);
  await chat.locator('textarea').last().press('Enter');
  await chat.getByText('Here are the merged results.').waitFor();
  await expect
    .poll(() => chat.locator('body').innerText(), { timeout: 60_000 })
    .toMatch(/merged results.*src\/core\/.*version \d.*docs\/\S+\.md/s);
  await page.screenshot({ path: 'test-results/npm-start.png' });

  start.child.kill('SIGINT');
  await start.ended;
  await expect(fetch(address!)).rejects.toThrow();
});
