import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { assetPath } from '../../src/system/assets';
import { child, occurrences } from '../core/support';
import { runCli, startCli, startProgram } from '../support/cli';
import { useWorld } from '../support/harness';
import { byTag, call, fail, silence } from '../support/model';

const fanOut = byTag({
  lead: [[child('A'), child('B')], ({ text }) => (occurrences(text, 'is done') === 2 ? 'Merged.' : 'Waiting.')],
  A: [call('read', { file_path: 'a.txt' }), ({ results }) => results[0]!],
  B: ['b'],
});

test('it prints the answer on stdout, and progress on stderr', async () => {
  const world = await useWorld(fanOut, { files: { 'a.txt': 'alpha' } });
  const { code, stdout, stderr } = await runCli(['run', 'Go.'], world);
  expect([code, stdout]).toEqual([0, 'Merged.\n']);
  expect(stderr).toMatch(/\[a1\] started: A[^]*\[a1\] read a\.txt[^]*\[a1\] is done[^]*3 agents, .* tokens/);
  expect(world.model.from('lead').at(-1)!.text).toContain('alpha');
});

test('--json prints the events, and no key', async () => {
  const world = await useWorld(fanOut, { files: { 'a.txt': 'alpha' } });
  const { stdout } = await runCli(['run', '--json', 'Go.'], world);
  const events = stdout
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect(events.at(-1)).toMatchObject({ type: 'ended', agent: 'lead', text: 'Merged.' });
  expect(stdout).not.toContain(world.model.apiKey);
});

test("a model's control sequences do not reach the terminal", async () => {
  const world = await useWorld(byTag({ lead: [call('read', { file_path: '\x1b]0;x\x07' }), 'a\x1b[2J\x9bb'] }));
  for (const flags of [[], ['--json']]) {
    const { stdout, stderr } = await runCli(['run', ...flags, 'Go.'], world);
    expect((stdout + stderr).replaceAll('\n', '')).not.toMatch(/\p{Cc}/u);
  }
});

test.each([
  [[], 'Name a command'],
  [['run'], 'Give a prompt'],
  [['fly'], 'no command "fly"'],
  [['run', '--loud', 'Hi'], '--loud'],
  [['run', '--set', 'maxDepth', 'Hi'], 'key=value'],
  [['run', '--set', 'limits.agent=3', 'Hi'], 'Unknown setting limits.agent'],
  [['run', '--set', 'tools.wrokflow=true', 'Hi'], 'Unknown setting tools.wrokflow'],
  [['run', '--set', 'permissions=all', 'Hi'], 'Setting permissions'],
  [['run', '--continue'], 'no conversation to continue'],
])('bad usage %j exits 2', async (args, message) => {
  const world = await useWorld(() => 'Hello.');
  expect(await runCli(args, world)).toMatchObject({ code: 2, stdout: '', stderr: expect.stringContaining(message) });
  expect(world.model.requests).toEqual([]);
});

test('settings come from the data folder, under --set, and never from the repository', async () => {
  const world = await useWorld(() => 'Hello.', {
    files: { 'settings.json': '{ "tools.glob": false }', '.shoal/settings.json': '{ "tools.glob": false }' },
  });
  const file = join(world.dataDir, 'settings.json');
  writeFileSync(
    file,
    '\uFEFF{\r\n  // Mine.\r\n  "tools": { "list_agents": true, "grep": false },\r\n  "tools.read": false,\r\n}\r\n',
  );
  await runCli(['run', '--set', 'tools.grep=true', 'Hi'], world);
  expect(['list_agents', 'grep', 'glob', 'read'].map((name) => world.model.requests[0]!.tools.includes(name))).toEqual([
    true,
    true,
    true,
    false,
  ]);
  writeFileSync(file, '{\n  "maxDepth": }');
  expect(await runCli(['run', 'Hi'], world)).toMatchObject({ code: 2, stderr: expect.stringContaining('settings.json:2') });
});

test('a failure exits 1, and --continue tries again', async () => {
  const world = await useWorld(() => fail(400, 'Out of order'));
  expect(await runCli(['run', 'Hi'], world)).toMatchObject({ code: 1, stderr: expect.stringContaining('Out of order') });
  world.model.script = () => 'Hello.';
  expect(await runCli(['run', '--continue'], world)).toMatchObject({ code: 0, stdout: 'Hello.\n' });
});

test.each(['SIGKILL', 'SIGINT'] as const)('after %s, --continue resumes the whole tree', async (signal) => {
  let killed = false;
  const world = await useWorld(
    byTag({
      lead: [
        [child('A'), child('B', { run_in_background: false })],
        ({ text }) => (text.includes('Result A') ? 'Merged.' : 'Waiting.'),
      ],
      A: [call('job_list'), () => (killed ? 'Result A' : silence())],
      B: [() => (killed ? 'Result B' : silence())],
    }),
  );
  const first = startCli(['run', 'Go.'], world);
  await Promise.all([world.model.waitFor(({ tag, step }) => tag === 'A' && step === 1), world.model.waitFor('B')]);
  await expect
    .poll(async () => (await runCli(['run', '--continue'], world)).stderr)
    .toContain('open in another window or terminal');
  first.child.kill(signal);
  await first.ended;
  killed = true;
  expect(await runCli(['run', '--continue'], world)).toMatchObject({ code: 0, stdout: 'Merged.\n' });
  const { text } = world.model.from('lead').at(-1)!;
  expect([occurrences(text, 'Result A'), occurrences(text, 'Result B'), world.model.from('A').length]).toEqual([1, 1, 3]);
});

test('at a limit it exits 1, and --continue goes on', async () => {
  const world = await useWorld(fanOut, { files: { 'a.txt': 'alpha' } });
  const limit = ['--set', 'limits.agents=1'];
  expect(await runCli(['run', ...limit, 'Go.'], world)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('limits.agents'),
  });
  expect(world.model.from('B')).toEqual([]);
  expect(await runCli(['run', ...limit, '--continue'], world)).toMatchObject({ code: 0, stdout: 'Merged.\n' });
});

const asking = byTag({
  lead: [child('A', { run_in_background: false }), ({ results }) => results[0]!],
  A: [
    [call('read', { file_path: '.env' }), call('ask_user', { question: 'Which?', options: ['red', 'blue'] })],
    ({ results }) => results.join('|'),
  ],
});

test('with no terminal, what needs approval is refused with the setting that allows it', async () => {
  const { stdout } = await runCli(['run', 'Go.'], await useWorld(asking, { files: { '.env': 'SECRET=1' } }));
  expect(stdout).toContain('permissions=full');
  expect(stdout).not.toContain('SECRET');
});

test("on a terminal it puts a child's approval and question to the user", async () => {
  const world = await useWorld(asking, { files: { '.env': 'SECRET=1' } });
  const command = [process.execPath, assetPath('cli.js'), 'run', 'Go.'];
  // `script` gives the command a terminal; BSD's takes its arguments in another order.
  const script =
    process.platform === 'linux'
      ? ['-qec', command.map((word) => `'${word}'`).join(' '), '/dev/null']
      : ['-q', '/dev/null', ...command];
  const { child: terminal, output, ended } = startProgram(['script', ...script], world, 'open');
  for (let answered = 0; answered < 2; answered++) {
    const questions = () => [...output.stdout.matchAll(/A \(a1\) (asks|wants)/g)];
    await expect.poll(() => questions().length).toBe(answered + 1);
    terminal.stdin!.write(questions().at(-1)![1] === 'asks' ? '2\n' : 'y\n');
  }
  expect(await ended).toMatchObject({ code: 0, stdout: expect.stringMatching(/SECRET=1[^]*\|.*blue/) });
});

test('when the log can grow no more it exits 1 with the reason, and --continue finishes the work', async () => {
  const start = call('subagent', { description: 'A', prompt: '[[A]] Work.', run_in_background: false });
  const world = await useWorld(
    byTag({ lead: [start, ({ results }) => `Got ${results[0]!.length > 15_000}.`], A: ['word '.repeat(3900)] }),
  );
  // In blocks of 512 bytes: room for the prompt and the child's answer, but not for its result too.
  const limited = ['sh', '-c', 'ulimit -f 80 && exec "$@"', 'sh', process.execPath, assetPath('cli.js'), 'run', 'Go.'];
  const full = await startProgram(limited, world).ended;
  expect([full.code, full.stdout]).toEqual([1, '']);
  expect(full.stderr).toMatch(/cannot write to .*EFBIG[^]*--continue/);
  expect(await runCli(['run', '--continue'], world)).toMatchObject({ code: 0, stdout: 'Got true.\n' });
  expect(world.model.from('A')).toHaveLength(1);
});

test.each([400, 401, 500])('a key that the server quotes in a %i reaches neither the log nor the terminal', async (status) => {
  const world = await useWorld(({ headers }) =>
    fail(status, `Bad request with ${headers.authorization}`, { headers: { 'retry-after': '0' } }),
  );
  const { stdout, stderr } = await runCli(['run', '--json', 'Go.'], world);
  const stored = readdirSync(world.dataDir, { recursive: true, encoding: 'utf8' }).filter((path) => /\.jsonl?$/.test(path));
  const seen = [stdout, stderr, ...stored.map((path) => readFileSync(join(world.dataDir, path), 'utf8'))].join();
  expect(seen).toContain('Bad request with Bearer [key]');
  expect(seen).not.toContain(world.model.apiKey);
});
