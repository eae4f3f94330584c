// Installs the real agents that the backend tests and the benchmarks drive, and cuts them off from the network.
import { spawnSync } from 'node:child_process';
import { copyFileSync, existsSync, mkdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import which from 'which';
import { CACHE, ensureCodeServer } from './editors.mjs';
import { root, run, runNpm } from './run.mjs';

const FOLDER = join(CACHE, 'backends');
const CLAUDE_SDK = '@anthropic-ai/claude-agent-sdk';

/** Installs test/backends/package.json outside the checkout, unless that is done, and returns its node_modules. */
export function ensurePeers() {
  const source = (name) => join(root, 'test/backends', name);
  const installed = join(FOLDER, 'installed.json');
  if (!existsSync(installed) || !readFileSync(installed).equals(readFileSync(source('package-lock.json')))) {
    console.error(`Installing Claude Code, Codex, DeepSeek Harness and opencode in ${FOLDER}`);
    mkdirSync(FOLDER, { recursive: true });
    rmSync(installed, { force: true });
    for (const name of ['package.json', 'package-lock.json']) copyFileSync(source(name), join(FOLDER, name));
    runNpm(['ci', '--legacy-peer-deps', '--ignore-scripts', '--no-audit', '--no-fund'], { cwd: FOLDER });
    // The test of the one-click install serves this archive itself.
    const version = JSON.parse(readFileSync(source('package.json'), 'utf8')).dependencies[CLAUDE_SDK];
    runNpm(['pack', '--silent', `${CLAUDE_SDK}@${version}`], { cwd: FOLDER });
    copyFileSync(source('package-lock.json'), installed);
  }
  return join(FOLDER, 'node_modules');
}

const PACKAGES = { bwrap: 'bubblewrap', git: 'git', ip: 'iproute2', ssh: 'openssh-client', sshd: 'openssh-server' };

/** Installs what the tests need of the system where that takes no password, and otherwise names it. */
export function ensureSystemPrograms() {
  const has = (program) => which.sync(program, { path: `${process.env.PATH}:/usr/sbin:/sbin`, nothrow: true });
  const missing = Object.entries(PACKAGES).flatMap(([program, name]) => (has(program) ? [] : name));
  if (missing.length === 0) return;
  if (process.getuid?.() !== 0 || !has('apt-get')) return console.error(`Some tests will fail without ${missing.join(', ')}.`);
  const env = { ...process.env, DEBIAN_FRONTEND: 'noninteractive' };
  run('apt-get', ['update', '-qq'], { env });
  run('apt-get', ['install', '-qqy', '--no-install-recommends', ...missing], { env });
}

/** A Node that can run DeepSeek Harness, which needs 22.19 or later. */
export function nodeForDsh() {
  const [major, minor] = process.versions.node.split('.').map(Number);
  const node = major >= 24 || (major === 22 && minor >= 19) ? process.execPath : ensureCodeServer()?.node;
  if (!node) throw new Error('DeepSeek Harness needs Node 22.19 or later. Use such a Node, or install micromamba.');
  return node;
}

/** The command line inside a network namespace that has only loopback, or as it is where the machine allows none. */
export function loopbackOnly(commandLine) {
  const enter = ['unshare', ...(process.getuid?.() === 0 ? [] : ['--map-current-user', '--keep-caps']), '--net'];
  // Capabilities that were needed to raise the interface would make bubblewrap refuse to run.
  const drop = process.getuid?.() === 0 ? '' : 'setpriv --ambient-caps=-all --inh-caps=-all';
  const wrapper = [...enter, 'sh', '-c', `PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && exec ${drop} "$@"`, 'sh'];
  if (spawnSync(wrapper[0], [...wrapper.slice(1), 'true']).status === 0) return [...wrapper, ...commandLine];
  console.error('This machine allows no network namespace, so only their settings keep the agents offline.');
  return commandLine;
}
