// Lints, then runs the harness and editor tests. With --desktop, only the editor tests, in desktop VS Code.
// Other arguments go to vitest and skip the lint: `npm test -- test/core`.
import { ensureDependencies, runBin, runNode } from './lib/run.mjs';

const args = process.argv.slice(2);
const forVitest = args.filter((arg) => arg !== '--desktop');

ensureDependencies();
if (args.length === 0) runNode(['scripts/lint.mjs']);
if (args.includes('--desktop')) process.env.SHOAL_TEST_EDITOR = 'desktop';
const projects = args.includes('--desktop') ? ['e2e'] : ['harness', 'e2e'];
runBin('vitest', 'vitest', ['run', ...projects.map((name) => `--project=${name}`), ...forVitest]);
