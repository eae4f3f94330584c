// Opens this repository in an editor with Shoal installed, in a profile of its own.
// npm start -- [--no-demo] [--browser] [--port 7465]
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { parseArgs } from 'node:util';
import { ensureDependencies, root } from './lib/run.mjs';
import { ensurePackaged } from './lib/vsix.mjs';

const { values: options } = parseArgs({
  options: { 'no-demo': { type: 'boolean' }, browser: { type: 'boolean' }, port: { type: 'string', default: '7465' } },
});

ensureDependencies();
const { default: spawn } = await import('cross-spawn');
const { CACHE, CODE_SERVER_FLAGS, ensureCodeServer, ensureDesktop, findDesktop } = await import('./lib/editors.mjs');

const profile = join(CACHE, 'start');
const profileFlags = ['--user-data-dir', join(profile, 'data'), '--extensions-dir', join(profile, 'extensions')];

function desktop(cli) {
  return {
    command: [cli, ...profileFlags],
    open: ['--new-window', '--wait', root],
    env: {},
    announce: () => console.log('Close the window to stop.'),
  };
}

async function requireFreePort() {
  try {
    const probe = createServer().listen(Number(options.port), '127.0.0.1');
    await once(probe, 'listening');
    await once(probe.close(), 'close');
  } catch (error) {
    console.error(
      `Cannot listen on port ${options.port} (${error.code}). Stop what uses it, or run \`npm start -- --port 7466\`.`,
    );
    process.exit(1);
  }
}

async function inBrowser({ node, entry }) {
  await requireFreePort();
  const address = `http://127.0.0.1:${options.port}/`;
  const password = randomBytes(12).toString('hex');
  return {
    command: [node, entry, '--config', join(profile, 'code-server.yaml'), '--log', 'warn', ...profileFlags],
    open: [
      '--bind-addr',
      `127.0.0.1:${options.port}`,
      '--auth',
      'password',
      ...CODE_SERVER_FLAGS,
      ...(hasScreen ? ['--open'] : []),
      root,
    ],
    env: { PASSWORD: password, EXTENSIONS_GALLERY: '{}' },
    async announce() {
      while (!(await fetch(`${address}healthz`).catch(() => false))) await sleep(100);
      console.log(`Address:  ${address}\nPassword: ${password}\nPress Ctrl+C to stop.`);
    },
  };
}

const hasScreen = process.platform !== 'linux' || Boolean(process.env.DISPLAY || process.env.WAYLAND_DISPLAY);

async function chooseEditor() {
  const wantsDesktop = hasScreen && !options.browser;
  const installed = wantsDesktop && findDesktop();
  if (installed) return desktop(installed);
  const server = ensureCodeServer();
  if (server) return inBrowser(server);
  if (wantsDesktop) return desktop((await ensureDesktop()).cli);
  console.error('Could not install code-server. Put micromamba, mamba or conda on PATH and try again.');
  process.exit(1);
}

/** Starts the tests' scripted model in this process, and returns the variables that point Shoal at it. */
async function startDemo() {
  const outfile = join(root, '.cache/demo.mjs');
  await (
    await import('esbuild')
  ).build({ entryPoints: [join(root, 'test/support/demo.ts')], outfile, bundle: true, platform: 'node', format: 'esm' });
  const demo = await import(pathToFileURL(outfile).href);
  console.log(
    `No model is configured, so a scripted demo stands in. Open Shoal in the activity bar and send:\n\n  ${demo.DEMO_REQUEST}\n`,
  );
  console.log('For a real model, set DEEPSEEK_API_KEY or run `npm start -- --no-demo`.\n');
  return (await demo.startDemo()).env;
}

function prepareProfile() {
  const settings = join(profile, 'data/User/settings.json');
  if (existsSync(settings)) return;
  mkdirSync(join(settings, '..'), { recursive: true });
  const quiet = {
    'chat.disableAIFeatures': true,
    'workbench.startupEditor': 'none',
    'workbench.secondarySideBar.defaultVisibility': 'hidden',
    'telemetry.telemetryLevel': 'off',
  };
  writeFileSync(settings, JSON.stringify(quiet, null, 2));
}

/** Runs the editor's command, and resolves with its exit code. */
async function launch({ command: [program, ...flags], env }, args, moreEnv) {
  const child = spawn(program, [...flags, ...args], { stdio: 'inherit', env: { ...process.env, ...env, ...moreEnv } });
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => child.kill());
  const [code] = await once(child, 'exit');
  return code ?? 0;
}

const vsix = ensurePackaged();
const editor = await chooseEditor();
prepareProfile();
if (await launch(editor, ['--install-extension', vsix, '--force'])) process.exit(1);

const hasModel = ['SHOAL_BASE_URL', 'SHOAL_API_KEY', 'SHOAL_MODEL', 'DEEPSEEK_API_KEY'].some((name) => process.env[name]);
const modelEnv = hasModel || options['no-demo'] ? {} : await startDemo();
void editor.announce();
process.exit(await launch(editor, editor.open, modelEnv));
