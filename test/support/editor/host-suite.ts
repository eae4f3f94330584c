import { build } from 'esbuild';
import { existsSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, inject, onTestFinished, vi } from 'vitest';
import { removeFolder } from '../folders';
import { openCodeServer } from './code-server';
import { desktopArguments } from './desktop';
import { createProfile, type EditorOptions } from './profile';

/** The module that the editor loads: it runs each case in turn and saves how each went. */
const runner = (file: string, results: string) => `
  import { renameSync, writeFileSync } from 'node:fs';
  import cases from ${JSON.stringify(resolve(file))};
  export async function run() {
    const results = {}, path = ${JSON.stringify(results)};
    for (const [name, body] of Object.entries(cases)) {
      const late = new Promise((_, reject) => setTimeout(reject, 60000, new Error('Timed out')).unref());
      results[name] = await Promise.race([(async () => body())(), late]).then(() => 'passed', (error) => String(error?.stack ?? error));
    }
    writeFileSync(path + '.part', JSON.stringify(results));
    renameSync(path + '.part', path);
  }`;

/**
 * Runs a suite inside the extension host, beside the packaged Shoal, and fails the current test if any case fails.
 * The file's default export maps names to async functions, which may import `vscode` and `node:assert` but not vitest.
 */
export async function runHostSuite(file: string, options: EditorOptions = {}) {
  const installation = inject('editor');
  const profile = createProfile(options);
  onTestFinished(() => (profile.driver.close(), removeFolder(profile.folder)));
  const [suite, saved] = [join(profile.folder, 'suite.cjs'), join(profile.folder, 'results.json')];
  await build({
    stdin: { contents: runner(file, saved), resolveDir: '.' },
    outfile: suite,
    bundle: true,
    platform: 'node',
    external: ['vscode'],
  });

  if (installation.kind === 'desktop') {
    const { runTests } = await import('@vscode/test-electron');
    await runTests({
      vscodeExecutablePath: installation.program,
      extensionDevelopmentPath: profile.shoal,
      extensionTestsPath: suite,
      // It adds these to our own environment, so the rest is blanked.
      extensionTestsEnv: { ...Object.fromEntries(Object.keys(process.env).map((name) => [name, undefined])), ...profile.env },
      launchArgs: desktopArguments(profile),
    });
  } else {
    onTestFinished((await openCodeServer(installation, profile, suite)).close);
  }

  const results = await vi.waitUntil(() => existsSync(saved) && JSON.parse(readFileSync(saved, 'utf8')), { timeout: 170_000 });
  expect(Object.keys(results), 'the cases that ran').not.toEqual([]);
  for (const [name, outcome] of Object.entries(results)) expect.soft(outcome, name).toBe('passed');
}
