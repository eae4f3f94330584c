// esbuild splits only ES modules, but CommonJS starts sooner and is what every extension host loads.
// So the split output is converted file by file, and each `await import()` still loads its own chunk.
import { transform } from 'esbuild';
import { writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { joinStartUpChunks } from './start-up.mjs';

/** Imports of chunks, built-ins and the editor. One with a computed path stays a real `import()`. */
const LAZY_IMPORT = /\bimport\("(\.\/[^"]+|node:[^"]+|vscode)"\)/g;
/** Left as an import, each of these would copy the editor's whole API, member by member. */
const EDITOR_IMPORT = /^import \* as (\w+) from "vscode";$/gm;
const MODULE_URL = 'const __moduleUrl = require("node:url").pathToFileURL(__filename).href;';

const outputOf = (metafile, path) => metafile.outputs[`dist/${basename(path)}`];

function isMostlyLibraries({ bytes, inputs }) {
  const own = Object.entries(inputs).filter(([path]) => path.startsWith('src/'));
  return own.reduce((sum, [, { bytesInOutput }]) => sum + bytesInOutput, 0) < bytes / 20;
}

/** As under `import()`, a CommonJS module is offered both by its members and as `default`. */
function lazyRequire(path, metafile) {
  const offered = (module) => `Object.create(${module}, { default: { value: ${module} } })`;
  const module = `require("${path}")`;
  if (!path.startsWith('./')) return offered(module);
  return metafile.inputs[outputOf(metafile, path).entryPoint]?.format === 'cjs' ? offered(`${module}.default`) : module;
}

async function convert({ path, text }, metafile) {
  const source = text
    .replace(EDITOR_IMPORT, 'var $1 = require("vscode");')
    .replace(LAZY_IMPORT, (_, target) => `Promise.resolve().then(() => ${lazyRequire(target, metafile)})`);
  const { code } = await transform(source, {
    sourcefile: path,
    format: 'cjs',
    platform: 'node',
    target: 'node20',
    logLevel: 'error',
    // Shoal's own names stay, for the sake of stack traces and profiles.
    minifyIdentifiers: isMostlyLibraries(outputOf(metafile, path)),
    minifySyntax: true,
    minifyWhitespace: true,
    lineLimit: 200,
    define: { 'import.meta.url': '__moduleUrl' },
    banner: `"use strict";${text.includes('import.meta.url') ? MODULE_URL : ''}`,
  });
  return [basename(path), code];
}

export async function writeAsCommonJs({ outputFiles, metafile }) {
  const files = new Map(await Promise.all(outputFiles.map((file) => convert(file, metafile))));
  files.set('cli.js', `#!/usr/bin/env node\n${files.get('cli.js')}`);
  for (const [name, code] of joinStartUpChunks(files, metafile)) {
    writeFileSync(join('dist', name === 'extension.js' ? 'extension.cjs' : name), code);
  }
  return { metafile };
}
