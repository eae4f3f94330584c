// Drives the real external agents against the scripted model. Arguments go to vitest: `npm run test:backends -- -t codex`.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { ensureDependencies, run } from './lib/run.mjs';

ensureDependencies();
const { CACHE, ensureChromium, ensureCodeServer } = await import('./lib/editors.mjs');
const { ensurePeers, ensureSystemPrograms, loopbackOnly } = await import('./lib/peers.mjs');

// Everything is installed first, since the tests themselves have no network.
ensureSystemPrograms();
ensurePeers();
ensureCodeServer();
ensureChromium();
const vitest = [process.execPath, 'node_modules/vitest/vitest.mjs', 'run', '--project=backends', ...process.argv.slice(2)];
const [command, ...args] = loopbackOnly(vitest);

// The Claude Agent SDK runs inside the tests' own process, which therefore has no key and no real home either.
const HOME = mkdtempSync(join(tmpdir(), 'shoal-home-'));
process.on('exit', () => rmSync(HOME, { recursive: true, force: true }));
const { PATH, LANG, TERM, CI, CHROMIUM } = process.env;
run(command, args, { env: { PATH, LANG, TERM, CI, CHROMIUM, HOME, XDG_CACHE_HOME: dirname(CACHE) } });
