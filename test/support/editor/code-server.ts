import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chromium, type Browser, type Page } from 'playwright-core';
import { afterAll } from 'vitest';
import { CODE_SERVER_FLAGS } from '../../../scripts/lib/editors.mjs';
import type { Installation } from './install';
import type { Profile } from './profile';

type CodeServer = Extract<Installation, { kind: 'code-server' }>;

export interface EditorWindow {
  page: Page;
  close(): Promise<void>;
}

export const BROWSER_FLAGS = [
  '--disable-gpu',
  '--disable-quic',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
];

/** The tests of one file share a browser. */
let browser: Promise<Browser> | undefined;
afterAll(async () => (await browser)?.close());

/** Each editor has its own server, because the extension host takes its environment from the server. */
function startServer({ node, entry }: CodeServer, profile: Profile) {
  // The idle limit ends a server whose test runner was killed.
  const flags = [
    '--bind-addr',
    '127.0.0.1:0',
    '--auth',
    'none',
    '--idle-timeout-seconds',
    '300',
    ...CODE_SERVER_FLAGS,
    ...profile.flags,
  ];
  const server = spawn(node, [entry, ...flags], {
    cwd: profile.folder,
    env: { ...profile.env, EXTENSIONS_GALLERY: '{}' },
    detached: true,
  });
  const exited = once(server, 'exit');
  const kill = () => void ((server.exitCode ?? server.signalCode) === null && process.kill(-server.pid!, 'SIGKILL'));
  process.once('exit', kill);
  const address = new Promise<URL>((resolve, reject) => {
    let output = '';
    for (const stream of [server.stdout, server.stderr]) {
      stream.on('data', (text) => {
        const url = /listening on (http:\S+)\s/.exec((output += text))?.[1];
        if (url) resolve(new URL(url));
      });
    }
    exited.then(() => reject(new Error(`code-server exited:\n${output}`)), reject);
  });
  const stop = async () => {
    process.off('exit', kill);
    kill();
    await exited;
  };
  return { address, stop };
}

/** With `suite`, the window runs that module in its extension host, as `@vscode/test-electron` would. */
export async function openCodeServer(installation: CodeServer, profile: Profile, suite?: string): Promise<EditorWindow> {
  const { width = 1280, height = 800, pixelRatio, workspace } = profile.options;
  const server = startServer(installation, profile);
  try {
    browser ??= chromium.launch({ executablePath: installation.chromium, args: BROWSER_FLAGS });
    const [url, page] = await Promise.all([
      server.address,
      (await browser).newPage({
        viewport: { width, height },
        deviceScaleFactor: pixelRatio,
        permissions: ['clipboard-read', 'clipboard-write'],
        // code-server would otherwise gzip the whole workbench for each window.
        extraHTTPHeaders: { 'Accept-Encoding': 'identity' },
      }),
    ]);
    if (workspace === false) url.searchParams.set('ew', 'true');
    else if (profile.workspaceFile) url.searchParams.set('workspace', profile.workspaceFile);
    else url.searchParams.set('folder', profile.workspace);
    if (suite) {
      const remote = (path: string) => `vscode-remote://${url.host}${path}`;
      url.searchParams.set(
        'payload',
        JSON.stringify([
          ['extensionDevelopmentPath', remote(profile.shoal)],
          ['extensionTestsPath', remote(suite)],
        ]),
      );
    }
    await page.goto(url.href, { waitUntil: 'commit', timeout: 120_000 });
    return { page, close: () => page.close().finally(server.stop) };
  } catch (error) {
    await server.stop();
    throw error;
  }
}
