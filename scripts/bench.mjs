// npm run bench -- [area…] [--scale 1] [--runs 3] [--only shoal,claude] [--scenarios trio,storm]
import { parseArgs } from 'node:util';
import { ensureDependencies, runBin } from './lib/run.mjs';

const text = { type: 'string' };
const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { scale: text, runs: text, only: text, scenarios: text },
});
for (const name of ['scale', 'runs']) {
  if (name in values && !(Number(values[name]) > 0)) {
    console.error(`--${name} must be a positive number, not "${values[name]}".`);
    process.exit(2);
  }
}
for (const [name, value] of Object.entries(values)) process.env[`SHOAL_BENCH_${name.toUpperCase()}`] = value;

ensureDependencies();
runBin('vitest', 'vitest', ['run', '--project=bench', ...positionals.map((area) => `test/bench/${area}.bench.ts`)]);
