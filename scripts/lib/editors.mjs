// Finds or installs the editors and the browser that `npm start` and the tests use.
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import which from 'which';

const CODE_SERVER_VERSION = '4.114';
export const CACHE = join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'shoal');

const onPath = (...names) => names.map((name) => which.sync(name, { nothrow: true })).find(Boolean);
const succeeds = (command, ...args) => spawnSync(command, args, { stdio: 'inherit' }).status === 0;

/**
 * conda-forge's code-server, installed first if need be, or nothing where that cannot be done.
 * It is started through `entry`, because its own wrapper splits paths at spaces.
 */
export function ensureCodeServer() {
  const prefix = join(CACHE, 'editor');
  const server = { node: join(prefix, 'bin/node'), entry: join(prefix, 'share/code-server/out/node/entry.js') };
  const installer = !existsSync(server.entry) && process.platform !== 'win32' && onPath('micromamba', 'mamba', 'conda');
  if (installer) {
    console.error(`Installing code-server in ${prefix}`);
    succeeds(
      installer,
      'create',
      '-qy',
      '-p',
      prefix,
      '--override-channels',
      '-c',
      'conda-forge',
      `code-server=${CODE_SERVER_VERSION}`,
    );
  }
  return existsSync(server.entry) ? server : undefined;
}

export const CODE_SERVER_FLAGS = [
  '--disable-telemetry',
  '--disable-update-check',
  '--disable-getting-started-override',
  '--disable-proxy',
  '--ignore-last-opened',
];

/** The path of Chromium, installed first where that needs no password, or nothing. */
export function ensureChromium() {
  const find = () => process.env.CHROMIUM ?? onPath('chromium', 'chromium-browser', 'google-chrome');
  if (!find() && process.getuid?.() === 0 && onPath('apt-get') && succeeds('apt-get', 'update', '-qq')) {
    succeeds('apt-get', 'install', '-qqy', 'chromium');
  }
  return find();
}

/** The command of the user's own desktop VS Code, if there is one. */
export const findDesktop = () =>
  onPath('code', 'code-insiders', '/Applications/Visual Studio Code.app/Contents/Resources/app/bin/code');

/** Downloads desktop VS Code once, and returns its program and the command that manages its extensions. */
export async function ensureDesktop() {
  const { downloadAndUnzipVSCode, resolveCliPathFromVSCodeExecutablePath } = await import('@vscode/test-electron');
  try {
    const program = await downloadAndUnzipVSCode({ cachePath: join(CACHE, 'desktop') });
    return { program, cli: resolveCliPathFromVSCodeExecutablePath(program) };
  } catch (cause) {
    throw new Error('Could not download VS Code. Check the network, or install micromamba and Chromium to use code-server.', {
      cause,
    });
  }
}
