import { ensureDependencies, runBin } from './lib/run.mjs';

ensureDependencies();
runBin('typescript', 'tsc', []);
runBin('eslint', 'eslint', ['--max-warnings', '0']);
runBin('dependency-cruiser', 'depcruise', ['src', 'webview']);
runBin('knip', 'knip', []);
runBin('prettier', 'prettier', ['--check', '--log-level', 'warn', '.']);
