// npm run bench -- [area…] [--scale 1] [--runs 3] [--only shoal,claude] [--scenarios trio,storm]
import { parseArgs } from 'node:util';
import { ensureDependencies, run } from './lib/run.mjs';

const text = { type: 'string' };
const options = { scale: text, runs: text, only: text, scenarios: text };
const { values, positionals: areas } = parseArgs({ allowPositionals: true, options });
for (const name of ['scale', 'runs']) {
  if (name in values && !(Number(values[name]) > 0)) {
    console.error(`--${name} must be a positive number, not "${values[name]}".`);
    process.exit(2);
  }
}
for (const [name, value] of Object.entries(values)) process.env[`SHOAL_BENCH_${name.toUpperCase()}`] = value;

ensureDependencies();
const { ensureChromium, ensureCodeServer } = await import('./lib/editors.mjs');
const { ensurePeers, loopbackOnly } = await import('./lib/peers.mjs');

// Everything is installed first, since the benchmarks themselves have no network.
if (areas.length === 0 || areas.includes('backends') || (areas.includes('peers') && values.only !== 'shoal')) ensurePeers();
ensureCodeServer();
ensureChromium();
const files = areas.map((area) => `test/bench/${area}.bench.ts`);
const [command, ...args] = loopbackOnly([process.execPath, 'node_modules/vitest/vitest.mjs', 'run', '--project=bench', ...files]);
run(command, args);
