import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, test, vi } from 'vitest';
import { commitAll, git } from '../support/git';
import { uniqueSleep } from '../shell/support';
import { useEditor } from '../support/editor';
import { useModel } from '../support/fixtures';
import { byTag, call, gate, hold } from '../support/model';
import { chatPage } from './chat-page';

const check = (name: string, expected: number) =>
  `import { equal } from 'node:assert';\nimport { test } from 'node:test';\nimport { ${name} } from '../src/${name}.js';\n\n` +
  `test('${name}', () => equal(${name}(6, 3), ${expected}));\n`;

const PROJECT = {
  'package.json': JSON.stringify({ type: 'module', scripts: { test: 'node --test', dev: 'node server.js' } }),
  'src/add.js': 'export const add = (a, b) => a - b;\n',
  'src/divide.js': 'export const divide = (a, b) => a * b;\n',
  'test/add.test.js': check('add', 9),
  'test/divide.test.js': check('divide', 2),
  'server.js': `import { writeFileSync } from 'node:fs';
    import { createServer } from 'node:http';
    const server = createServer((_, response) => response.end('calculator'));
    server.listen(0, '127.0.0.1', () => writeFileSync('port', String(server.address().port)));`,
};

const COMMIT = 'git -c user.name=Test -c user.email=test@example.invalid commit -qm "Fix add" src/add.js';

function fix(name: string, old_string: string, new_string: string) {
  const file_path = `src/${name}.js`;
  const tests = call('bash', { command: `npm test -- test/${name}.test.js` });
  return [
    [tests, call('read', { file_path })],
    [call('edit', { file_path, old_string, new_string }), tests],
  ];
}

test('two children fix a project in the sandbox, with one escalation approved and one refused', async () => {
  const child = (description: string, tag: string) => call('subagent', { description, prompt: `[[${tag}]] ${description}.` });
  const sleep = uniqueSleep();
  const model = await useModel(
    byTag({
      lead: ({ step, text }) =>
        step === 0
          ? [child('Fix add', 'add'), child('Fix divide', 'divide')]
          : text.includes('Fixed divide')
            ? 'Both are fixed.'
            : 'Waiting.',
      add: [
        ...fix('add', '-', '+'),
        call('bash', { command: COMMIT, description: 'Commit the fix', escalate: 'full' }),
        'Fixed add.',
      ],
      divide: [...fix('divide', '*', '/'), call('bash', { command: 'touch published', escalate: 'network' }), 'Fixed divide.'],
      serve: [
        call('bash', { command: 'npm run dev', escalate: 'network', run_in_background: true }),
        call('bash', { command: `setsid ${sleep.command} & wait`, escalate: 'full', run_in_background: true }),
        'It is up.',
      ],
    }),
  );
  const editor = await useEditor({ model, files: PROJECT });
  const { workspace } = editor;
  commitAll(workspace);
  const chat = await chatPage(editor);
  await chat.send('Fix the failing tests');
  await chat.request('Fix add wants to run a command outside the sandbox').waitFor();
  await chat.request('Fix divide wants to run a command with network access').waitFor();
  await chat.row('Fix add', 'waiting').waitFor();
  await editor.screenshot('shell-requests');
  await chat.refuse('Fix divide', 'Do not publish yet');
  await chat.row('Fix divide', 'done').waitFor();
  await chat.decide('Fix add', 'Allow');
  await chat.answer('Both are fixed.').waitFor();

  for (const tag of ['add', 'divide']) {
    const [before, , , after] = model.from(tag).at(-1)!.allResults;
    expect([before, after]).toEqual([
      expect.stringMatching(/fail 1[^]*\[exit code 1\]$/),
      expect.stringMatching(/pass 1[^]*\[exit code 0\]$/),
    ]);
  }
  expect(model.from('divide').at(-1)!.results[0]).toContain('Do not publish yet');
  expect(model.from('lead').at(-1)!.text).toMatch(/changed src\/divide\.js.*\(exit 0\).*refused: touch published/);
  expect([git(workspace, 'log', '--format=%s'), git(workspace, 'status', '--short')]).toEqual([
    'Fix add\nFirst',
    'M src/divide.js',
  ]);
  await chat.open('Fix divide');
  await chat.tool('touch published').waitFor();
  await editor.screenshot('shell-child');
  await chat.backToLead();

  await chat.send('[[serve]] Start the dev server');
  await chat.decide('npm run dev', 'Allow for this conversation');
  await chat.decide('setsid', 'Allow');
  const portFile = join(workspace, 'port');
  const url = `http://127.0.0.1:${await vi.waitUntil(() => existsSync(portFile) && readFileSync(portFile, 'utf8'), 60_000)}`;
  expect(await (await fetch(url)).text()).toBe('calculator');
  await expect.poll(sleep.count, { timeout: 30_000 }).toBe(1);
  await editor.crashAndReload(async () => {
    await expect.poll(sleep.count, { timeout: 5000 }).toBe(0);
    await expect(fetch(url)).rejects.toThrow('fetch failed');
  });
});

test('with the sidebar hidden, a child, a grandchild, a workflow child and an ACP child ask at once', async () => {
  const asking = gate();
  const child = (description: string, more = {}) => call('subagent', { description, prompt: `[[${description}]]`, ...more });
  const escalate = (word: string) => [[hold(asking), call('bash', { command: `echo ${word}`, escalate: 'full' })], 'Over.'];
  const workflow = { meta: { name: 'flow', description: 'One step' }, script: `return agent('[[step]]', { label: 'step' })` };
  const model = await useModel(
    byTag({
      lead: ({ step }) =>
        step === 0
          ? [
              child('near'),
              child('middle'),
              child('remote', { agent: 'shoal' }),
              call('workflow', { ...workflow, run_in_background: true }),
            ]
          : 'Waiting.',
      middle: [child('deep', { run_in_background: false }), 'Over.'],
      ...Object.fromEntries(['near', 'deep', 'step', 'remote'].map((tag) => [tag, escalate(tag)])),
    }),
  );
  const editor = await useEditor({ model, settings: { 'shoal.tools.workflow': true } });
  await (await chatPage(editor)).send('Go');
  await model.waitFor(({ tag }) => tag === 'near');
  await editor.command('workbench.action.closeSidebar');
  asking.open();

  const badge = (count: string) =>
    editor.page
      .locator('.activitybar')
      .getByRole('tab', { name: /^Shoal/ })
      .getByText(count);
  await badge('4').waitFor({ timeout: 60_000 });
  await editor
    .toast(/wants to run/)
    .first()
    .waitFor();
  await editor.screenshot('shell-four-hidden');
  await editor.command('notifications.clearAll');
  const chat = await chatPage(editor);
  for (const name of ['near', 'deep', 'step', 'remote']) await chat.request(`${name} wants to`).waitFor();
  await editor.screenshot('shell-four', 'sidebar');

  await chat.refuse('deep wants to', 'Not today');
  expect((await model.waitFor(({ tag, step }) => tag === 'deep' && step === 1)).results[0]).toContain('Not today');
  await badge('3').waitFor();
  await chat.button('Interrupt near').click();
  await chat.request('near wants to').waitFor({ state: 'detached' });
  await badge('2').waitFor();
  for (const name of ['step', 'remote']) {
    await chat.decide(`${name} wants to`, 'Allow');
    expect((await model.waitFor(({ tag, step }) => tag === name && step === 1)).results).toEqual([`${name}\n[exit code 0]`]);
  }
});

test('an MCP server takes consent and a secret input, and approvals can be reviewed and removed', async () => {
  const script = resolve('node_modules/@modelcontextprotocol/server-everything/dist/index.js');
  const servers = { demo: { command: 'node', args: [script], env: { PIN: '${input:pin}' } }, broken: { args: [] } };
  const model = await useModel(
    byTag({
      lead: ['Hello.'],
      probe: ({ tools }) => (tools.includes('mcp__demo__get-env') ? 'Connected.' : 'Not yet.'),
      env: [call('mcp__demo__get-env'), call('bash', { command: 'echo ok', escalate: 'full' }), 'Finished.'],
    }),
  );
  const files = {
    '.vscode/mcp.json': JSON.stringify({ inputs: [{ id: 'pin', description: 'The PIN' }], servers }, undefined, 2),
  };
  const editor = await useEditor({ model, files });
  const chat = await chatPage(editor);
  const storing = editor.command('shoal.setMcpInput');
  await editor.pick('The PIN');
  await editor.page.getByText('Kept in secret storage').waitFor();
  await editor.answer('dummy-pin');
  await storing;

  await chat.send('Hi');
  await chat.request('start the MCP server demo').waitFor();
  await editor.screenshot('shell-mcp-consent', 'sidebar');
  await chat.decide('MCP server demo', 'Always');
  await chat.answer('Hello.').waitFor();
  const problems = await editor.evaluate((vscode) =>
    vscode.languages.getDiagnostics().flatMap(([, list]) => list.map(({ message }) => message)),
  );
  expect(problems).toContain('MCP server "broken" is skipped. Give it either a "command" or a "url".');
  await vi.waitUntil(
    async () => {
      const sent = model.requests.length;
      await chat.send('[[probe]]');
      return (await vi.waitUntil(() => model.requests[sent], 30_000)).tools.includes('mcp__demo__get-env');
    },
    { timeout: 60_000, interval: 1000 },
  );
  await chat.answer('Connected.').waitFor();

  await chat.send('[[env]]');
  await chat.decide('use mcp__demo__get-env', 'Allow for this conversation');
  await chat.decide('echo ok', 'Always');
  await chat.answer('Finished.').waitFor();
  expect(model.requests.at(-1)!.allResults).toEqual([expect.stringContaining('"PIN": "dummy-pin"'), 'ok\n[exit code 0]']);

  await editor.palette('Shoal: Manage Saved Approvals');
  await editor.pick('Use mcp__demo__get-env');
  await editor.pick('Run outside the sandbox: echo ok');
  await editor.screenshot('shell-approvals');
  await editor.page.locator('.quick-input-widget').getByRole('button', { name: 'OK', exact: true }).click();
  await expect.poll(() => readdirSync(join(editor.home, 'approvals')), { timeout: 30_000 }).toHaveLength(1);
  await chat.send('[[env]]');
  await chat.request('use mcp__demo__get-env').waitFor();
});
