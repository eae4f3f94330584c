// Drives the real external agents against the scripted model. Arguments go to vitest: `npm run test:backends -- -t codex`.
import { ensureDependencies, run } from './lib/run.mjs';

ensureDependencies();
const { ensureChromium, ensureCodeServer } = await import('./lib/editors.mjs');
const { ensurePeers, loopbackOnly } = await import('./lib/peers.mjs');

// Everything is installed first, since the tests themselves have no network.
ensurePeers();
ensureCodeServer();
ensureChromium();
const vitest = [process.execPath, 'node_modules/vitest/vitest.mjs', 'run', '--project=backends', ...process.argv.slice(2)];
const [command, ...args] = loopbackOnly(vitest);
run(command, args);
