import { ensureBuilt } from '../../scripts/lib/fresh.mjs';

// Even tests of the source need dist/: workers, wasm modules and the CLI are found there.
export const setup = ensureBuilt;
