// What is particular to each real program.
import { execSync } from 'node:child_process';
import { appendFileSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { useFolder, writeFiles } from '../support/fixtures';
import { call, cut, gate, hold, usage } from '../support/model';
import { endlessCommand, PROVIDERS, useBackends } from './providers';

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
    const git = 'git init -q && git add . && git -c user.name=Test -c user.email=test@example.com commit -qm Start';
    execSync(git, { cwd: world.workspace, env: world.env });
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
