// The openai client builds a class for each of its APIs, and its workload sign-in loads Node's whole `fetch` on import.
// Shoal calls only `request`, with a key and a transport of its own, so these become empty classes. That saves a fifth of start-up.
import { readFileSync } from 'node:fs';

const UNUSED = /^\.\/(resources\/|auth\/workload-identity-auth\.mjs$)/;
const CLIENT = /[\\/]openai[\\/]client\.mjs$/;

function emptyClasses(client) {
  const resources = [...readFileSync(client, 'utf8').matchAll(/new API\.(\w+)\(/g)].map(([, name]) => name);
  const exports = [...new Set(resources), 'WorkloadIdentityAuth'].map((name) => `Empty as ${name}`);
  return `class Empty {} export { ${exports.join(', ')} };`;
}

/** An import that a later version of the client adds here fails the build, by name. */
export const trimOpenAI = {
  name: 'trim-openai',
  setup(build) {
    build.onResolve({ filter: UNUSED }, ({ importer }) =>
      CLIENT.test(importer) ? { path: 'unused', namespace: 'openai', pluginData: importer } : undefined,
    );
    build.onLoad({ filter: /./, namespace: 'openai' }, ({ pluginData }) => ({ contents: emptyClasses(pluginData) }));
  },
};
