// npm runs this before packing, and when installing from a git URL.
import { hasDependencies, runNode } from './lib/run.mjs';

// An install with --omit=dev has nothing to build with.
if (hasDependencies()) runNode(['esbuild.mjs']);
