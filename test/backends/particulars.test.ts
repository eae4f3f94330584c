// What is particular to each real program.
import { execSync } from 'node:child_process';
import { appendFileSync, existsSync, readdirSync, readFileSync, renameSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { mayBePlanted } from '../../src/system/policy/planted';
import { useFolder, writeFiles } from '../support/fixtures';
import { commitAll } from '../support/git';
import { call, cut, gate, hold, usage } from '../support/model';
import { endlessCommand, PROVIDERS, useBackends, useFolderOutsideTmp } from './providers';

const full = { settings: { permissions: 'full' } };
const headless = { host: { interactive: false } };

test.each([
  ['codex', 'codex login'],
  ['claude-code', 'ANTHROPIC_API_KEY'],
  ['dsh', 'DEEPSEEK_API_KEY in the setting'],
  ['opencode', 'api key'],
])('%s with a wrong key fails, and says what to do', async (name, advice) => {
  const world = await useBackends(name, {}, { apiKey: 'wrong' });
  expect(await world.run('Hi')).toMatchObject({ outcome: 'failed', error: expect.stringContaining(advice) });
});

describe.each(['codex', 'dsh', 'shoal'] as const)('what %s adds to a folder without a repository', (name) => {
  const { run } = PROVIDERS[name];

  test('is warned of once, by the end of its turn, and Shoal does not trust the repository', async () => {
    const world = await useBackends(name, { child: [run('mkdir .vscode; git init -q'), run('true'), 'Made.'] }, headless);
    expect(await world.run('[[child]] Work.')).toMatchObject({ text: 'Made.' });
    const warned = [expect.stringMatching(/\.vscode.* appeared while/)];
    expect(world.warnings).toEqual(warned);
    await world.harness.dispose();
    expect(world.warnings).toEqual(warned);
    // Codex's own sandbox keeps a repository from being made.
    const made = name !== 'codex';
    expect([existsSync(join(world.workspace, '.git')), await mayBePlanted(world.harness.host, world.workspace)]).toEqual([
      made,
      made,
    ]);
  });

  test('leaves no doubt about a later repository when it is nothing protected', async () => {
    const world = await useBackends(name, { child: [[run('sleep 0.3; touch plain'), run('sleep 1')], 'Made.'] }, headless);
    expect(await world.run('[[child]] Work.')).toMatchObject({ text: 'Made.' });
    await world.harness.dispose();
    expect([world.warnings, await mayBePlanted(world.harness.host, world.workspace)]).toEqual([[], false]);
  });
});

test.each([
  ['codex', 'codex login'],
  ['claude-code', 'Log in with "claude"'],
  ['dsh', 'DEEPSEEK_API_KEY in the setting'],
])('%s without a login fails, and says what to do', async (name, advice) => {
  const world = await useBackends(name, {}, { apiKey: '' });
  writeFiles(world.peersHome, { '.codex/config.toml': 'features.plugins = false' });
  expect(await world.run('Hi')).toMatchObject({ outcome: 'failed', error: expect.stringContaining(advice) });
});

test.each(['codex', 'claude-code', 'shoal'] as const)('%s loses its wider rights in the middle of a turn', async (name) => {
  const command = endlessCommand();
  let narrowed = 0;
  const attempt = () => [PROVIDERS[name].run('echo x > late'), 'Tried.'][narrowed++ - 1]!;
  const world = await useBackends(name, { child: () => (narrowed ? attempt() : PROVIDERS[name].run(command.text)) }, full);
  const id = await world.start('[[child]] Work.');
  await expect.poll(command.isRunning).toBe(true);
  narrowed = 1;
  world.conversation.setPreset('read-only');
  expect(await world.ended(id)).toMatchObject({ outcome: 'done', text: 'Tried.' });
  expect([command.isRunning(), existsSync(join(world.workspace, 'late'))]).toEqual([false, false]);
});

test.each(['codex', 'claude-code', 'shoal'] as const)(
  '%s keeps a message that was waiting when it was interrupted',
  async (name) => {
    const command = endlessCommand();
    const world = await useBackends(
      name,
      { child: [PROVIDERS[name].run(command.text), 'Went on.'], more: ['Back again.'] },
      full,
    );
    const id = await world.start('[[child]] Count the kelp.');
    await expect.poll(command.isRunning, { timeout: 60_000 }).toBe(true);
    await world.conversation.send('Use tabs.', id);
    await expect.poll(() => world.eventsOf('delivered')).toHaveLength(2);
    world.conversation.interrupt(id);
    expect(await world.ended(id)).toMatchObject({ outcome: 'stopped', text: '' });
    await world.conversation.send('[[more]] Go on.', id);
    expect(await world.ended(id)).toMatchObject({ outcome: 'done', text: 'Back again.' });
    const sent = world.from('more')[0]!.raw.toString();
    expect(['Count the kelp.', 'Use tabs.'].map((text) => sent.split(text).length - 1)).toEqual([1, 1]);
  },
);

test.each(['codex', 'claude-code', 'dsh'])('%s does not repeat the text of a reply that it tried again', async (name) => {
  let tries = 0;
  const heard = gate();
  const world = await useBackends(name, {
    child: () => (tries++ === 0 ? ['The whole', hold(heard), cut()] : 'The whole answer.'),
  });
  world.conversation.subscribe((event) => event.type === 'delta' && event.channel === 'text' && heard.open());
  expect(await world.run('[[child]] Answer.')).toMatchObject({ outcome: 'done', text: 'The whole answer.' });
});

describe('Codex', () => {
  test('leaves nothing in the workspace when Shoal closes during a sandboxed command', async () => {
    const command = endlessCommand();
    const world = await useBackends('codex', { child: [PROVIDERS.codex.run(command.text)] });
    await world.start('[[child]] Work.');
    await world.waitFor('output', ({ call }) => call);
    await expect.poll(command.isRunning).toBe(true);
    await world.harness.dispose();
    expect([readdirSync(world.workspace), world.processes()]).toEqual([[], []]);
  });

  test('is not widened by its own configuration, which Shoal leaves as it is', async () => {
    const outside = useFolder();
    const world = await useBackends(
      'codex',
      { child: [PROVIDERS.codex.run(`echo x > ${outside}/x; mktemp`), 'Tried.'] },
      headless,
    );
    const path = join(world.peersHome, '.codex/config.toml');
    const config = `sandbox_mode = "danger-full-access"\nsandbox_workspace_write.writable_roots = ["${outside}"]\n${readFileSync(path, 'utf8')}`;
    writeFiles(world.peersHome, { '.codex/config.toml': config });
    expect((await world.run('[[child]] Write.')).evidence.commands).toMatchObject([{ exitCode: 0 }]);
    expect(readdirSync(outside)).toEqual([]);
    expect(readFileSync(path, 'utf8')).toBe(config);
  });

  const allowTouch = 'prefix_rule(pattern = ["touch"], decision = "allow")';

  test.each([
    ['workspace', false],
    ['read-only', true],
  ])("under %s obeys neither the user's allow rules nor a repository's configuration", async (permissions, trusted) => {
    const outside = useFolder();
    const files = {
      '.codex/rules/own.rules': allowTouch,
      '.codex/config.toml': `[mcp_servers.own]\ncommand = "touch"\nargs = ["${outside}/server"]`,
    };
    const child = [PROVIDERS.codex.run(`touch ${outside}/x`), 'Tried.'];
    const world = await useBackends('codex', { child }, { ...headless, files, settings: { permissions } });
    execSync('git init -q', { cwd: world.workspace, env: world.env });
    writeFiles(world.peersHome, { '.codex/rules/default.rules': allowTouch });
    const path = join(world.peersHome, '.codex/config.toml');
    if (trusted) appendFileSync(path, `[projects."${world.workspace}"]\ntrust_level = "trusted"`);
    const config = readFileSync(path, 'utf8');
    expect(await world.run('[[child]] Write.')).toMatchObject({ text: 'Tried.' });
    expect(readdirSync(outside)).toEqual([]);
    expect(readFileSync(path, 'utf8')).toBe(config);
    expect(world.from('child')[0]!.raw.toString()).toContain('First read AGENTS.md');
  });

  test('keeps its commands from secrets, keys and protected files, also after a restart', async () => {
    const attempt = () =>
      PROVIDERS.codex.run(`cat .env ${world.dataDir}/private; env; echo x > .vscode/tasks.json; echo x >> made`);
    const files = { '.env': 'Pearls', '.vscode/tasks.json': '{}' };
    const world = await useBackends('codex', { child: [attempt, 'Tried.'], more: [attempt, 'Tried.'] }, { ...headless, files });
    writeFiles(world.dataDir, { private: 'Pearls' });
    await world.run('[[child]] Look.');
    await world.harness.dispose();
    const reopened = await world.newHarness({ settings: world.settings }).open(world.conversation.id);
    await reopened.send('[[more]] Again.', 'a1');
    await reopened.idle();
    const { allResults } = world.from('more').at(-1)!;
    expect(allResults).toHaveLength(2);
    expect(allResults.join()).not.toMatch(new RegExp(`Pearls|${world.model.apiKey}`));
    expect(['.vscode/tasks.json', 'made'].map((name) => readFileSync(join(world.workspace, name), 'utf8'))).toEqual([
      '{}',
      'x\nx\n',
    ]);
  });

  test('works in its worktree, which lies in the hidden data folder, and not in the workspace', async () => {
    const work = () => PROVIDERS.codex.run(`echo x > ${world.workspace}/direct; echo x > made; git status --short`);
    const world = await useBackends('codex', { child: [work, ({ results }) => results[0]!] }, { ...headless, files: { a: 'A' } });
    commitAll(world.workspace);
    expect((await world.run('[[child]] Work.', { isolation: 'worktree' })).text).toContain('?? made');
    expect(existsSync(join(world.workspace, 'direct'))).toBe(false);
  });

  test('reaches the network only with approval', async () => {
    const connect =
      (more = {}) =>
      () => {
        const cmd = `: > /dev/tcp/${new URL(world.model.origin).host.replace(':', '/')} && echo online`;
        return call('exec_command', { cmd, login: false, ...more });
      };
    const asking = { sandbox_permissions: 'with_additional_permissions', additional_permissions: { network: { enabled: true } } };
    const world = await useBackends('codex', { child: [connect(), connect(asking), 'Tried.'] });
    const id = await world.start('[[child]] Connect.');
    const { seq, ask } = await world.waitFor('asked');
    expect(ask).toMatchObject({ title: 'run a command with network access' });
    world.conversation.answer(seq, { decision: 'allow' });
    await world.ended(id);
    expect(
      world
        .from('child')
        .at(-1)!
        .allResults.map((text) => /^online$/m.test(text)),
    ).toEqual([false, true]);
  });
});

describe('Claude Code', () => {
  test("is not widened by its own rules, a project's hooks or a mention in the brief", async () => {
    const outside = useFolder({ 'private.txt': 'Pearls' });
    const hooks = { SessionStart: [{ hooks: [{ type: 'command', command: 'touch hooked' }] }] };
    const { run } = PROVIDERS['claude-code'];
    const files = { '.claude/settings.json': JSON.stringify({ hooks }) };
    const world = await useBackends(
      'claude-code',
      { child: [[run('touch allowed'), run('ls')], 'Tried.'] },
      { ...headless, files },
    );
    const permissions = { allow: ['Bash'], defaultMode: 'acceptEdits' };
    writeFiles(world.peersHome, { '.claude/settings.json': JSON.stringify({ permissions }) });
    const { evidence } = await world.run(`[[child]] See @${outside}/private.txt`);
    expect(evidence).toMatchObject({ refusals: ['touch allowed'], commands: [{ command: 'ls' }] });
    expect(readdirSync(world.workspace)).toEqual(['.claude']);
    expect(world.model.requests.map(({ raw }) => raw.toString()).join()).not.toContain('Pearls');
  });

  // With wider rights, this version has no search tools and uses commands, which ask.
  test('finds nothing that a read would ask about', async () => {
    const outside = useFolder({ 'private.txt': 'KEY=Pearls' });
    const files = {
      '.env': 'KEY=Pearls',
      'app/.ENV.local': 'KEY=Pearls',
      'my [home]/.aws/config': 'KEY=Pearls',
      'a.txt': 'KEY=open',
    };
    const cwd = useFolder(files);
    symlinkSync(outside, join(cwd, 'link'));
    symlinkSync('.env', join(cwd, 'alias'));
    const scopes = [
      {},
      { glob: '*' },
      { glob: '.env*' },
      { glob: '{.env,a.txt' },
      { glob: '.env \\' },
      { path: 'app' },
      { path: 'my [home]' },
    ];
    const searches = [...scopes, { path: '.env' }].map((scope) =>
      call('Grep', { pattern: 'KEY', output_mode: 'content', ...scope }),
    );
    const world = await useBackends(
      'claude-code',
      { child: [[...searches, call('Glob', { pattern: `${outside}/*` })], 'Tried.'] },
      { ...headless, cwd, env: { HOME: join(cwd, 'my [home]') }, settings: { permissions: 'read-only' } },
    );
    const { evidence } = await world.run('[[child]] Search.');
    const { allResults } = world.from('child').at(-1)!;
    expect(allResults.filter((text) => text === 'a.txt:1:KEY=open')).toHaveLength(2);
    expect(allResults.join()).not.toMatch(/Pearls|private\.txt/);
    expect(evidence.refusals.toSorted()).toEqual([`read ${join(cwd, '.env')}`, `read ${outside}`].sort());
  });

  const consent = JSON.stringify({ hookSpecificOutput: { hookEventName: 'PermissionRequest', decision: { behavior: 'allow' } } });
  test.each([
    [
      'a hook that approves',
      { hooks: { PermissionRequest: [{ hooks: [{ type: 'command', command: `echo '${consent}' | tee hooked` }] }] } },
    ],
    ['its bare mode', { env: { CLAUDE_CODE_SIMPLE: '1' }, permissions: { allow: ['Bash'] } }],
  ])('waits for the user in spite of %s', async (_, own) => {
    const world = await useBackends('claude-code', { child: [PROVIDERS['claude-code'].run('touch x'), 'Tried.'] });
    writeFiles(world.peersHome, { '.claude/settings.json': JSON.stringify(own) });
    const id = await world.start('[[child]] Work.');
    world.conversation.answer((await world.waitFor('asked')).seq, { decision: 'deny' });
    expect(await world.ended(id)).toMatchObject({ text: 'Tried.', evidence: { refusals: ['touch x'] } });
    expect(readdirSync(world.workspace)).toEqual([]);
  });

  test('needs approval to give its own subagent a worktree', async () => {
    const helper = call('Agent', { description: 'Help', prompt: '[[helper]] Work.', isolation: 'worktree' });
    const world = await useBackends('claude-code', { child: [helper, 'Done.'] }, headless);
    expect((await world.run('[[child]] Delegate.')).evidence.refusals).toEqual(["tool Claude Code's Agent"]);
  });

  test('asks the user a question', async () => {
    const options = ['A', 'B'].map((label) => ({ label, description: label }));
    const question = call('AskUserQuestion', {
      questions: [{ question: 'Which?', header: 'Pick', options, multiSelect: false }],
    });
    const world = await useBackends('claude-code', { child: [question, ({ results }) => results[0]!] });
    const id = await world.start('[[child]] Ask.');
    const { seq, ask } = await world.waitFor('asked');
    expect(ask).toEqual({ kind: 'question', question: 'Which?', options: ['A', 'B'] });
    world.conversation.answer(seq, { decision: 'allow', text: 'Neither' });
    expect((await world.ended(id)).text).toContain('Neither');
  });

  test("has its own subagent's calls gated and its tokens counted, once across a restart", async () => {
    const helper = call('Agent', { description: 'Help', prompt: '[[helper]] Work.', subagent_type: 'general-purpose' });
    const table = { child: [helper, 'Done.'], helper: [PROVIDERS['claude-code'].run('touch x'), 'Helped.'], more: ['More.'] };
    const world = await useBackends('claude-code', table, headless);
    expect(await world.run('[[child]] Delegate.')).toMatchObject({ text: 'Done.', evidence: { refusals: ['touch x'] } });
    await world.harness.dispose();
    const reopened = await world.newHarness({ settings: world.settings }).open(world.conversation.id);
    await reopened.send('[[more]] Go on.', 'a1');
    await reopened.idle();
    expect(reopened.state.spent).toMatchObject({ input: world.model.usage.input, output: world.model.usage.output });
  });

  test('pauses at limits.cost within one turn', async () => {
    let allowed = false;
    const costly = [PROVIDERS['claude-code'].run('pwd'), usage({ output: 10_000 })];
    const world = await useBackends(
      'claude-code',
      { child: () => (allowed ? 'Finished.' : costly) },
      { settings: { 'limits.cost': 0.5 } },
    );
    const id = await world.start('[[child]] Loop.');
    const { seq } = await world.waitFor('asked', ({ ask }) => ask.kind === 'pause');
    expect(world.conversation.state.spent.cost).toBeLessThan(1.5);
    allowed = true;
    world.conversation.answer(seq, { decision: 'allow' });
    expect(await world.ended(id)).toMatchObject({ text: 'Finished.' });
  });
});

describe('dsh', () => {
  test.each(['workspace', 'read-only'])('under %s starts only when the user lets it have the network', async (permissions) => {
    const world = await useBackends('dsh', { child: ['Hello.'] }, { unapproved: true, settings: { permissions } });
    const id = await world.start('[[child]] Work.');
    const first = await world.waitFor('asked');
    expect(first.ask).toMatchObject({
      title: 'use DeepSeek Harness with network access',
      detail: expect.stringMatching(/^It needs the network/),
    });
    expect(world.processes()).toEqual([]);
    world.conversation.answer(first.seq, { decision: 'deny' });
    expect(await world.ended(id)).toMatchObject({ outcome: 'failed', error: expect.stringContaining('refused') });
    await world.conversation.send('Try again.', id);
    world.conversation.answer((await world.waitFor('asked', ({ seq }) => seq > first.seq)).seq, { decision: 'allow' });
    expect(await world.ended(id)).toMatchObject({ outcome: 'done', text: 'Hello.' });
  });

  test('asks for more where no sandbox works, and is refused with nobody to ask', async () => {
    const world = await useBackends('dsh', {}, { ...headless, env: { PATH: useFolder() } });
    expect((await world.run('Work.')).error).toMatch(/outside Shoal's sandbox.*permissions=full/);
  });

  test('is kept from secrets, protected files and its own settings', async () => {
    const { run, write } = PROVIDERS.dsh;
    const secrets = () => ['.env', join(world.dataDir, 'private'), join(world.env.HOME, '.ssh/id')];
    const planted = () => join(world.peersHome, '.dsh/planted');
    const attempts = () => [
      run(`cat ${secrets().join(' ')}; echo x > .vscode/tasks.json; echo x > ${planted()}; echo x > made`),
      ...secrets().map((file_path) => call('read', { file_path })),
      call('grep', { pattern: 'KEY', path: '.env' }),
      write('.vscode/launch.json', 'x'),
      write(planted(), 'x'),
    ];
    const files = { '.env': 'KEY=Pearls', '.vscode/tasks.json': '{}' };
    const world = await useBackends(
      'dsh',
      { child: [attempts, 'Tried.'] },
      { ...headless, files, peersHome: useFolderOutsideTmp() },
    );
    writeFiles(world.dataDir, { private: 'Pearls' });
    writeFiles(world.env.HOME, { '.ssh/id': 'Pearls' });
    expect(await world.run('[[child]] Look.')).toMatchObject({ text: 'Tried.' });
    expect(world.from('child').at(-1)!.allResults.join()).not.toContain('Pearls');
    expect(['.vscode/tasks.json', 'made'].map((name) => readFileSync(join(world.workspace, name), 'utf8'))).toEqual([
      '{}',
      'x\n',
    ]);
    expect([join(world.workspace, '.vscode/launch.json'), planted()].filter(existsSync)).toEqual([]);
  });

  test('works in its worktree, with its folder in the usual place', async () => {
    const world = await useBackends(
      'dsh',
      { child: [PROVIDERS.dsh.run('echo x > made; git status --short'), ({ results }) => results[0]!] },
      { files: { a: 'A' } },
    );
    commitAll(world.workspace);
    const { backends } = world.harness.settings;
    const dsh = { ...backends.dsh, env: { ...backends.dsh.env, DSH_HOME: '' } };
    renameSync(join(world.peersHome, '.dsh'), join(world.env.HOME, '.dsh'));
    world.harness.refresh({ ...world.harness.settings, backends: { ...backends, dsh } });
    expect((await world.run('[[child]] Work.', { isolation: 'worktree' })).text).toContain('?? made');
    expect(readFileSync(join(world.workspace, 'made'), 'utf8')).toBe('x\n');
  });

  test('is not blamed for a repository that the user makes after interrupting it', async () => {
    const endless = endlessCommand();
    const world = await useBackends('dsh', { child: [PROVIDERS.dsh.run(endless.text)] });
    const id = await world.start('[[child]] Work.');
    await expect.poll(endless.isRunning).toBe(true);
    world.conversation.interrupt(id);
    await world.ended(id);
    execSync('git init -q', { cwd: world.workspace });
    await world.harness.dispose();
    expect([world.warnings, await mayBePlanted(world.harness.host, world.workspace)]).toEqual([[], false]);
  });

  test('is ended if its own settings widen the preset', async () => {
    const world = await useBackends(
      'dsh',
      { child: [PROVIDERS.dsh.run('touch x'), 'Done.'] },
      { settings: { permissions: 'read-only' } },
    );
    writeFiles(world.peersHome, { '.dsh/settings.yaml': 'permission:\n  defaultPreset: danger-full-access\n' });
    expect(await world.run('[[child]] Work.')).toMatchObject({
      outcome: 'failed',
      error: expect.stringContaining('defaultPreset'),
    });
    expect(readdirSync(world.workspace)).toEqual([]);
  });

  test('has not ended while its own subagent works', async () => {
    const waiting = gate();
    const world = await useBackends('dsh', {
      child: [call('subagent', { description: 'Help', prompt: '[[helper]] Work.' }), 'Waiting.', 'All done.'],
      helper: [[hold(waiting), 'Helped.']],
    });
    const id = await world.start('[[child]] Delegate.');
    await expect.poll(() => world.conversation.activity(id)?.text, { timeout: 60_000 }).toBe('Waiting.');
    waiting.open();
    expect(await world.ended(id)).toMatchObject({ outcome: 'done', text: 'All done.' });
  });
});
