// esbuild splits only ES modules, but CommonJS starts sooner and is what every extension host loads.
// So the split output is converted file by file, and each `await import()` still loads its own chunk.
import { transform } from 'esbuild';
import { writeFile } from 'node:fs/promises';
import { basename } from 'node:path';

/** Imports of chunks, built-ins and the editor. One with a computed path stays a real `import()`. */
const LAZY_IMPORT = /\bimport\("(\.\/[^"]+|node:[^"]+|vscode)"\)/g;

function isMostlyLibraries({ bytes, inputs }) {
  const own = Object.entries(inputs).filter(([path]) => path.startsWith('src/'));
  return own.reduce((sum, [, { bytesInOutput }]) => sum + bytesInOutput, 0) < bytes / 20;
}

export async function writeAsCommonJs({ outputFiles, metafile }) {
  const packages = Object.entries(metafile.outputs).filter(([, { entryPoint }]) => metafile.inputs[entryPoint]?.format === 'cjs');
  const defaultOnly = new Set(packages.map(([path]) => `./${basename(path)}`));

  /** As under `import()`, a CommonJS module is offered both by its members and as `default`. */
  const lazily = (_, path) => {
    const exported = `require("${path}")${defaultOnly.has(path) ? '.default' : ''}`;
    const isEsm = path.startsWith('./') && !defaultOnly.has(path);
    return `Promise.resolve().then(() => ${isEsm ? exported : `Object.create(${exported}, { default: { value: ${exported} } })`})`;
  };

  await Promise.all(
    outputFiles.map(async ({ path, text }) => {
      const { code } = await transform(text.replace(LAZY_IMPORT, lazily), {
        sourcefile: path,
        format: 'cjs',
        platform: 'node',
        target: 'node20',
        logLevel: 'error',
        // Shoal's own names stay, for the sake of stack traces and profiles.
        minifyIdentifiers: isMostlyLibraries(metafile.outputs[`dist/${basename(path)}`]),
        minifySyntax: true,
        minifyWhitespace: true,
        lineLimit: 200,
        define: { 'import.meta.url': '__moduleUrl' },
        banner: `"use strict";${text.includes('import.meta.url') ? 'const __moduleUrl = require("node:url").pathToFileURL(__filename).href;' : ''}`,
      });
      await writeFile(
        path.replace(/(?<=[\\/])extension\.js$/, 'extension.cjs'),
        (basename(path) === 'cli.js' ? '#!/usr/bin/env node\n' : '') + code.replace(/^#!.*\n/m, ''),
      );
    }),
  );
  return { metafile };
}
