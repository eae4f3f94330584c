// Runs one script in QuickJS. Nothing is freed here: the thread ends with the script, and takes the engine with it.
import { readFile } from 'node:fs/promises';
import { parentPort, workerData } from 'node:worker_threads';
import variant from '@jitl/quickjs-wasmfile-release-sync';
import { newQuickJSWASMModuleFromVariant, newVariant, type QuickJSHandle } from 'quickjs-emscripten-core';
import { assetPath } from '../../../system/assets';
import type { Effect, Setup } from './messages';
import { installApi, type ScriptControls } from './script-api';

const MEMORY_MB = 128;
const PAGES_PER_MB = 16;
const STACK_BYTES = 512 * 1024;

function post(json: string): void {
  parentPort?.postMessage(json);
}

/** QuickJS's own limit misses most allocations, so its whole memory is fixed. Untouched pages cost nothing. */
function fixedMemory(): WebAssembly.Memory {
  const memory = new WebAssembly.Memory({ initial: MEMORY_MB * PAGES_PER_MB, maximum: MEMORY_MB * PAGES_PER_MB });
  memory.grow = () => {
    const failed: Effect = { kind: 'failed', error: `It needed more than ${MEMORY_MB} MB of memory. Keep less data in it.` };
    post(JSON.stringify([failed]));
    // Ends only this thread, and the script cannot catch it.
    return process.exit();
  };
  return memory;
}

async function main({ script, ...setup }: Setup): Promise<void> {
  const wasmModule = await WebAssembly.compile(await readFile(assetPath('quickjs.wasm')));
  const engine = await newQuickJSWASMModuleFromVariant(newVariant(variant, { wasmModule, wasmMemory: fixedMemory() }));
  const vm = engine.newContext();
  vm.runtime.setMaxStackSize(STACK_BYTES);
  const install = vm.evalCode(`(${String(installApi)})`, 'api.js').unwrap();
  const controls = vm.callFunction(install, vm.undefined, vm.newString(JSON.stringify(setup))).unwrap();
  const control = (name: keyof ScriptControls, ...args: QuickJSHandle[]): QuickJSHandle =>
    vm.callMethod(controls, name, args).unwrap();

  function begin(): void {
    // The script starts on the first line, so that errors carry its own line numbers.
    const compile = (source: string): ReturnType<typeof vm.evalCode> =>
      vm.evalCode(`(async () => {${source}\n})`, 'workflow.js', { type: 'global' });
    let body = compile(script);
    // A habit of models from other products. In a script that compiles, these words are part of a prompt.
    if (body.error) body = compile(script.replace(/^[ \t]*export (?=const meta\b)/m, ''));
    if (body.error) control('refuse', body.error);
    else control('start', body.value);
  }

  parentPort?.on('message', (reply: string | null) => {
    if (reply === null) begin();
    else vm.newString(reply).consume((json) => control('reply', json));
    vm.runtime.executePendingJobs().unwrap();
    post(control('drain').consume((json) => vm.getString(json)));
  });
  post('[]');
}

void main(workerData as Setup);
