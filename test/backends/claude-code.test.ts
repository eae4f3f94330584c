// What is particular to the real Claude Code.
import { readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { useFolder, writeFiles } from '../support/fixtures';
import { call, usage } from '../support/model';
import { PROVIDERS, useBackends } from './providers';

const headless = { host: { interactive: false } };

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
