import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const RIPGREP = 'ripgrep, by Andrew Gallant (MIT or Unlicense)\nhttps://github.com/BurntSushi/ripgrep';

function notice(folder) {
  const { name, version, license } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  const texts = readdirSync(folder, { withFileTypes: true })
    .filter((entry) => entry.isFile() && /^(licen[cs]e|notice|copying)/i.test(entry.name))
    .map((entry) => readFileSync(join(folder, entry.name), 'utf8').trim());
  return [`${name} ${version} (${license})`, ...texts].join('\n\n');
}

/** Writes the licence of every package that one of these files came from. */
export function writeNotices(path, files) {
  const folders = new Set(
    files.flatMap((file) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file.replace(/^\(disabled\):/, ''))?.[0] ?? []),
  );
  const notices = ['Shoal includes the following software.', RIPGREP, ...[...folders].sort().map(notice)];
  writeFileSync(path, `${notices.join(`\n\n${'-'.repeat(80)}\n`)}\n`);
}
