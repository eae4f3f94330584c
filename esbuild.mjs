// Builds dist/. `--no-types` leaves out the SDK's declarations, which take most of the time.
import { build } from 'esbuild';
import { chmodSync, copyFileSync, mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { writeAsCommonJs } from './scripts/build/commonjs.mjs';
import { writeNotices } from './scripts/build/notices.mjs';
import { trimOpenAI } from './scripts/build/trim-openai.mjs';
import { runBin } from './scripts/lib/run.mjs';

const WASM = {
  'quickjs.wasm': 'node_modules/@jitl/quickjs-wasmfile-release-sync/dist/emscripten-module.wasm',
  'web-tree-sitter.wasm': 'node_modules/web-tree-sitter/web-tree-sitter.wasm',
  'tree-sitter-bash.wasm': 'node_modules/tree-sitter-bash/tree-sitter-bash.wasm',
};

const common = {
  bundle: true,
  metafile: true,
  logLevel: 'warning',
  legalComments: 'none',
  chunkNames: 'chunk-[hash]',
  entryNames: '[name]',
};

const node = {
  ...common,
  platform: 'node',
  target: 'node20',
  outdir: 'dist',
  format: 'esm',
  splitting: true,
  write: false,
  plugins: [trimOpenAI],
  // Several packages bring their own version of its tables. One copy serves them all.
  alias: { 'iconv-lite': './node_modules/iconv-lite' },
  // The CommonJS build of jsonc-parser hides its imports from bundlers.
  mainFields: ['module', 'main'],
  // The Claude Agent SDK is not ours to redistribute.
  external: ['vscode', '@anthropic-ai/claude-agent-sdk'],
};

const workers = readdirSync('src', { recursive: true })
  .filter((file) => file.endsWith('.worker.ts'))
  .map((file) => join('src', file));

rmSync('dist', { recursive: true, force: true });
mkdirSync('dist');
const builds = await Promise.all([
  build({ ...node, entryPoints: ['src/cli.ts', 'src/sdk.ts', 'src/extension.ts', ...workers] }).then(writeAsCommonJs),
  build({
    ...common,
    entryPoints: ['webview/chat.tsx', 'webview/trajectory.tsx'],
    outdir: 'dist/webview',
    format: 'esm',
    splitting: true,
    target: 'chrome130',
    minify: true,
    assetNames: '[name]',
    loader: { '.ttf': 'file', '.svg': 'dataurl' },
  }),
]).catch((error) => {
  // esbuild has printed its own errors already.
  if (!error.errors) throw error;
  process.exit(1);
});

chmodSync('dist/cli.js', 0o755);
for (const [name, source] of Object.entries(WASM)) copyFileSync(source, join('dist', name));
writeFileSync('dist/package.json', '{ "type": "commonjs" }\n');
writeNotices('dist/THIRD-PARTY-NOTICES.txt', [
  ...builds.flatMap(({ metafile }) => Object.keys(metafile.inputs)),
  ...Object.values(WASM),
]);
if (!process.argv.includes('--no-types')) runBin('typescript', 'tsc', ['-p', 'scripts/build/tsconfig.types.json']);
