import { fileURLToPath } from 'node:url';

/** The path of a file that the build puts in `dist/`: a worker, a wasm module, the CLI. */
export function assetPath(name: string): string {
  // Bundles sit directly in dist/; under test this file runs from src/system/.
  const dist = import.meta.url.endsWith('.ts') ? '../../dist/' : './';
  return fileURLToPath(new URL(dist + name, import.meta.url));
}
