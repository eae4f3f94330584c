import { cpSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import type { IntervalHistogram } from 'node:perf_hooks';
import { expect, test } from 'vitest';
import { createHarness } from '../../src/sdk';
import { delegate, newConversation, makeRoomForTree, untilRow } from '../e2e/shared-editor';
import { runCli } from '../support/cli';
import { type Editor, useEditor } from '../support/editor';
import { useWorld } from '../support/harness';
import { call, type ModelRequest, pace, type Reply, type Script, type ScriptedModel, silence } from '../support/model';
import { median, report, scale } from './report';

const RUNS = 5;
const files = { 'notes.txt': 'A line of notes.\n'.repeat(200) };
const names = (count: number) => Array.from({ length: count }, (_, k) => `child:${k}`);

async function setUp(script: Script) {
  const world = await useWorld(script, { files, model: { strict: false } });
  const settings = { 'shoal.limits.agents': 100_000, 'shoal.limits.cost': 1000, 'shoal.tools.workflow': true };
  const editor = await useEditor({ model: world.model, files, settings, height: 1000 });
  return { world, editor, model: world.model };
}

async function medianOf(measure: (run: number) => Promise<number>) {
  const values = [];
  for (let run = 0; run < RUNS; run++) values.push(await measure(run));
  return median(values);
}

const fanOut =
  (count: number, child: (request: ModelRequest) => Reply): Script =>
  (request) => {
    if (request.tag !== 'lead') return child(request);
    if (request.step === 0) return names(count).map((name) => delegate(name));
    return request.text.split('Child result').length > count ? 'Merged.' : 'Waiting.';
  };

/** From the first request to the end of the last, as the server sees it, which leaves out the start of the CLI. */
async function span(model: ScriptedModel, work: () => Promise<unknown>) {
  model.requests.length = 0;
  await work();
  return model.requests.at(-1)!.endedAt! - model.requests[0]!.startedAt;
}

async function runInEditor(editor: Editor) {
  await newConversation(editor);
  await editor.send('Fan out');
  await editor.evaluate(async (vscode) => {
    const { conversation } = vscode.extensions.getExtension('shoal.shoal')!.exports;
    while (!conversation.state.userTurn) await new Promise((resolve) => setTimeout(resolve, 20));
    await conversation.idle();
  });
  await editor.chat.getByText('Merged.').waitFor();
}

async function longestStall(editor: Editor, work: () => Promise<unknown>) {
  type Watched = typeof globalThis & { delays: IntervalHistogram };
  await editor.evaluate(() => {
    (globalThis as Watched).delays = process.getBuiltinModule('node:perf_hooks').monitorEventLoopDelay({ resolution: 1 });
    (globalThis as Watched).delays.enable();
  });
  await work();
  return editor.evaluate(() => ((globalThis as Watched).delays.disable(), (globalThis as Watched).delays.max / 1e6));
}

test('activation', async () => {
  const { editor } = await setUp(() => 'Unused.');
  const ms = await medianOf(async () => {
    await editor.reload();
    return editor.evaluate(async (vscode) => {
      // The built-in extensions start first, as they do before anyone reaches the sidebar.
      await new Promise((resolve) => setTimeout(resolve, 4000));
      const extension = vscode.extensions.getExtension('shoal.shoal')!;
      if (extension.isActive) throw new Error('Shoal activated by itself.');
      const start = performance.now();
      await extension.activate();
      return performance.now() - start;
    });
  });
  report('activation, loading the code included', ms, 'ms', { atMost: 50 });
});

test('wide trees', async () => {
  const count = Math.round(64 * scale);
  const reading = fanOut(count, ({ step }) =>
    step < 10 ? call('read', { file_path: 'notes.txt', offset: step + 1 }) : 'Child result',
  );
  const { world, editor, model } = await setUp(reading);
  await makeRoomForTree(editor);
  const limit = ['--set', 'limits.agents=100000'];
  const inCli = await medianOf(() =>
    span(model, async () => expect((await runCli(['run', ...limit, 'Fan out'], world)).code).toBe(0)),
  );
  const inEditor = await medianOf(() => span(model, () => runInEditor(editor)));
  report(`${count} children in the CLI`, inCli, 'ms');
  report(`${count} children in the editor`, inEditor, 'ms', { atMost: Math.round(1.5 * inCli) });

  const hosted = pace({ firstTokenMs: 300, charsPerSecond: 800, chunkChars: 8 });
  model.script = fanOut(count, () => [hosted, `${'Streamed words. '.repeat(200)}Child result`]);
  const stall = await medianOf(() => longestStall(editor, () => runInEditor(editor)));
  report(`longest extension-host stall, ${count} children streaming`, stall, 'ms', { atMost: 50 });

  const script = "return (await parallel(Array.from({ length: 1000 }, (_, k) => () => agent('[[item]] ' + k)))).length";
  const workflow = call('workflow', { script, meta: { name: 'Wide', description: 'A thousand agents' } });
  model.script = ({ tag, step }) => (tag === 'item' ? [hosted, 'Done.'] : step === 0 ? workflow : 'Merged.');
  report('longest extension-host stall, 1,000 agents in the tree', await longestStall(editor, () => runInEditor(editor)), 'ms');
});

test('interrupt and history', async () => {
  const { editor, model, world } = await setUp(fanOut(RUNS, () => silence()));
  await makeRoomForTree(editor);
  await editor.send('Fan out');
  const click = await medianOf(async (run) => {
    const request = await model.waitFor(`child:${run}`);
    await untilRow(editor, `child:${run}`, 'running');
    const row = editor.treeItem(new RegExp(`^child:${run}`));
    await row.hover();
    await row.getByRole('button', { name: 'Interrupt Agent' }).hover();
    await editor.page.mouse.down();
    const start = performance.now();
    await editor.page.mouse.up();
    await untilRow(editor, `child:${run}`, 'stopped');
    await request.over;
    return request.closedAt! - start;
  });
  report('interrupt click to the request being closed', click, 'ms', { atMost: 100 });

  model.script = () => 'Stored.';
  const harness = createHarness({ cwd: editor.workspace, env: { ...world.env, SHOAL_HOME: editor.home } });
  const stored = harness.create();
  await stored.run('A stored conversation');
  await harness.dispose();
  const count = Math.round(1000 * scale);
  const { dir } = stored.log.file;
  for (let k = readdirSync(join(dir, '..')).length; k < count; k++) cpSync(dir, `${dir}-${k}`, { recursive: true });
  const listing = await medianOf(async () => {
    const ms = await editor.evaluate(async (vscode) => {
      const start = performance.now();
      await vscode.commands.executeCommand('shoal.history');
      // A round trip, so that the window has taken the list in.
      await new Promise((resolve) => setTimeout(resolve));
      await vscode.commands.executeCommand('setContext', 'bench', true);
      return performance.now() - start;
    });
    await editor.quickPickRows.filter({ hasText: 'A stored conversation' }).first().waitFor();
    await editor.command('workbench.action.closeQuickOpen');
    return ms;
  });
  report(`listing ${count} conversations`, listing, 'ms', { atMost: 100 });
});
