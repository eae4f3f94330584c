// Imports point one way: protocol ← core ← system ← plugins and vscode ← entries (the rest of src/).

const mayImportOnly = (layer, ...below) => ({
  name: `${layer}-imports-downward`,
  from: { path: `^src/${layer}/` },
  to: { path: '^(src|webview)/', pathNot: `^src/(${[layer, ...below].join('|')})/` },
});

/** A plugin is a file or folder in tools/ or providers/, or any other folder in plugins/. */
const PLUGIN = '^(src/plugins/(?:(?:tools|providers)/[^/.]+|[^/.]+(?=/)))';

module.exports = {
  forbidden: [
    mayImportOnly('protocol'),
    mayImportOnly('core', 'protocol'),
    mayImportOnly('system', 'protocol', 'core'),
    mayImportOnly('plugins', 'protocol', 'core', 'system'),
    mayImportOnly('vscode', 'protocol', 'core', 'system'),
    {
      name: 'plugins-stand-alone',
      from: { path: PLUGIN },
      to: { path: '^src/plugins/', pathNot: '^$1[./]' },
    },
    { name: 'webview-imports-only-protocol', from: { path: '^webview/' }, to: { path: '^src/', pathNot: '^src/protocol/' } },
    { name: 'browser-code-needs-no-node', from: { path: '^(webview|src/protocol)/' }, to: { dependencyTypes: ['core'] } },
    {
      name: 'harness-runs-without-the-editor',
      from: { pathNot: '^src/(vscode/|extension\\.ts)' },
      to: { path: '^(vscode$|src/vscode/|node_modules/@types/vscode/)' },
    },
    { name: 'tests-never-ship', from: {}, to: { path: '^(test|scripts)/' } },
    { name: 'no-cycles', from: {}, to: { circular: true, viaOnly: { dependencyTypesNot: ['type-only', 'dynamic-import'] } } },
  ].map((rule) => ({ severity: 'error', ...rule })),
  options: {
    doNotFollow: { path: 'node_modules' },
    tsPreCompilationDeps: true,
    tsConfig: { fileName: 'tsconfig.json' },
  },
};
