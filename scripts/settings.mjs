// Writes the settings of package.json and package.nls.json from the schema. With `--check` it only compares.
import { build } from 'esbuild';
import { readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { root } from './lib/run.mjs';

const bundle = join(root, '.cache/settings.cjs');
await build({
  entryPoints: [join(root, 'scripts/build/settings.ts')],
  outfile: bundle,
  bundle: true,
  platform: 'node',
  mainFields: ['module', 'main'],
  external: ['@anthropic-ai/claude-agent-sdk'],
  define: { 'import.meta.url': JSON.stringify(import.meta.url) },
});
const { properties, texts } = createRequire(import.meta.url)(bundle).describeSettings();

const updates = {
  'package.json': (manifest) => ({
    ...manifest,
    contributes: { ...manifest.contributes, configuration: { title: 'Shoal', properties } },
  }),
  'package.nls.json': (known) => ({
    ...Object.fromEntries(Object.entries(known).filter(([key]) => !key.startsWith('setting.'))),
    ...texts,
  }),
};

for (const [name, update] of Object.entries(updates)) {
  const current = JSON.parse(readFileSync(join(root, name), 'utf8'));
  const [before, after] = [current, update(current)].map((value) => `${JSON.stringify(value, null, 2)}\n`);
  if (before === after) continue;
  if (process.argv.includes('--check')) {
    console.error(`${name} is out of step with the settings schema. Run: npm run settings`);
    process.exit(1);
  }
  writeFileSync(join(root, name), after);
}
