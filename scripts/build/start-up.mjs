// Splitting leaves the code that always runs in dozens of small chunks, and opening each costs more than running it.
import { basename } from 'node:path';

const JOINED = 'start-up.js';
/** The limit on line length can put a break anywhere in the call, even inside the string. */
const REQUIRE = /\brequire\(\s*"([^"]+)"\s*\)/g;

function chunksLoadedBy(entry, { outputs }) {
  const loaded = new Set([`dist/${entry}`]);
  for (const path of loaded) {
    for (const { path: next, kind, external } of outputs[path].imports)
      if (kind === 'import-statement' && !external) loaded.add(next);
  }
  return [...loaded].slice(1).map((path) => basename(path));
}

/** Moves the chunks that both the CLI and the extension start with into one file. Each still runs on first use, once. */
export function joinStartUpChunks(files, metafile) {
  const [cli, extension] = ['cli.js', 'extension.js'].map((entry) => chunksLoadedBy(entry, metafile));
  const joined = new Set(cli.filter((name) => extension.includes(name)));
  const redirect = (code, load) =>
    code.replace(REQUIRE, (call, literal) => {
      const name = literal.replaceAll('\\\n', '').slice('./'.length);
      return joined.has(name) ? `${load}("${name}")` : call;
    });
  // The brackets make V8 compile each function at once, rather than scan it first and compile it later.
  const chunks = [...joined].map((name) => `"${name}": (function (module) {${redirect(files.get(name), '__load')}})`);
  const code = `const __chunks = {${chunks.join(',\n')}}, __modules = {};
    function __load(name) { if (!__modules[name]) __chunks[name](__modules[name] = {}); return __modules[name].exports; }
    module.exports = __load;`;
  const rest = [...files].filter(([name]) => !joined.has(name));
  return [[JOINED, code], ...rest.map(([name, code]) => [name, redirect(code, `require("./${JOINED}")`)])];
}
