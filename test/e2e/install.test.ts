import spawn from 'cross-spawn';
import { cpSync, existsSync, readdirSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { vsixPath } from '../../scripts/lib/vsix.mjs';
import { startProgram } from '../support/cli';
import { DEMO_REQUEST, demoScript } from '../support/demo';
import { useEditor } from '../support/editor';
import { useFolder } from '../support/fixtures';
import { useWorld } from '../support/harness';

const PROJECT = {
  'README.md': '# Orchard\n\nOrchard counts apples.\n',
  'package.json': '{\n  "version": "1.2.3"\n}\n',
  'packages/press/juice.ts': '',
  'docs/crews.md': '# Picking crews\n\nEach crew is a subagent.\n',
};

/** Each part of the merged answer can only have come from a real tool call, two of them through ripgrep. */
async function expectFanOut(command: string[], env = {}) {
  const world = await useWorld(demoScript(), { files: PROJECT, env });
  const { code, stdout, stderr } = await startProgram([...command, 'run', DEMO_REQUEST], world).ended;
  expect(code, stderr).toBe(0);
  expect(stdout).toMatch(/packages\/press\/.*juice\.ts.*Orchard counts apples.*1\.2\.3.*docs\/crews\.md.*Picking crews/s);
}

function run(cwd: string, command: string, ...args: string[]) {
  const { status, stdout, stderr } = spawn.sync(command, args, { cwd, encoding: 'utf8' });
  expect(status, `${command} ${args.join(' ')}\n${stdout}${stderr}`).toBe(0);
  return stdout;
}

/** What a fresh clone would hold if the work tree were committed now. */
function copyOfProject() {
  const copy = useFolder();
  const files = run('.', 'git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard').split('\0');
  for (const file of files.filter(existsSync)) cpSync(file, join(copy, file));
  return copy;
}

function install(source: string) {
  const user = useFolder({ 'package.json': '{ "private": true, "type": "module" }' });
  run(user, 'npm', 'install', '--prefer-offline', '--no-audit', '--no-fund', source);
  return user;
}

const SDK_USER = `
import { createHarness, defineTool, type Plugin } from 'shoal';
import * as z from 'zod';

export type Input = Parameters<typeof defineTool>[0];
const plugin: Plugin = () => void z.string();
const harness = createHarness({ plugins: { mine: plugin } });
const answer: string = (await harness.create().run('Hi')).text;
// @ts-expect-error The types are real, not any.
harness.nothing?.();
await harness.dispose();
console.log(answer);
`;

test('the command and the typed SDK work when installed from a tarball', async () => {
  const project = copyOfProject();
  symlinkSync(resolve('node_modules'), join(project, 'node_modules'), 'junction');
  run(project, 'npm', 'pack');
  const user = install(
    join(
      project,
      readdirSync(project).find((name) => name.endsWith('.tgz'))!,
    ),
  );
  expect(readdirSync(join(user, 'node_modules/shoal'))).not.toContain('test');
  await expectFanOut([join(user, 'node_modules/.bin/shoal')]);

  const world = await useWorld(() => 'Hello from the SDK.', { cwd: user, files: { 'use.ts': SDK_USER } });
  const types = ['--types', 'node', '--typeRoots', resolve('node_modules/@types')];
  run(user, process.execPath, resolve('node_modules/typescript/bin/tsc'), '--strict', '--module', 'nodenext', ...types, 'use.ts');
  expect(await startProgram([process.execPath, 'use.js'], world).ended).toMatchObject({
    code: 0,
    stdout: 'Hello from the SDK.\n',
  });
});

test('the command works when installed from a git URL', { timeout: 600_000 }, async () => {
  const project = copyOfProject();
  run(project, 'git', 'init', '-q');
  run(project, 'git', 'add', '.');
  run(
    project,
    'git',
    '-c',
    'user.name=Test',
    '-c',
    'user.email=test@example.com',
    '-c',
    'commit.gpgsign=false',
    'commit',
    '-qm',
    'All',
  );
  await expectFanOut([join(install(`git+${pathToFileURL(project).href}`), 'node_modules/.bin/shoal')]);
});

test("the installed .vsix is small, holds no test code, and its command runs on the editor's runtime", async () => {
  const editor = await useEditor();
  const { folder, runtime } = await editor.evaluate(async (vscode) => {
    const extension = vscode.extensions.getExtension('shoal.shoal')!;
    await extension.activate();
    return { folder: extension.extensionPath, runtime: process.execPath };
  });
  expect(folder).not.toContain(resolve('.'));
  await expectFanOut([runtime, join(folder, 'dist/cli.js')], { ELECTRON_RUN_AS_NODE: '1' });

  expect(statSync(vsixPath()).size).toBeLessThan(5_000_000);
  const dist = join(folder, 'dist');
  const scripts = readdirSync(dist).filter((name) => /\.c?js$/.test(name));
  expect(scripts.filter((name) => readFileSync(join(dist, name), 'utf8').includes('ScriptedModel'))).toEqual([]);
  expect(readFileSync(join(dist, 'THIRD-PARTY-NOTICES.txt'), 'utf8')).toMatch(/^openai \d/m);
});
