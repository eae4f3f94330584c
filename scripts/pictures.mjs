// Takes the README's pictures again, in a real editor.
import { ensureDependencies, runBin } from './lib/run.mjs';

ensureDependencies();
runBin('vitest', 'vitest', ['run', '--project=pictures']);
