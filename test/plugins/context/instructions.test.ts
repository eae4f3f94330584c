import { execFileSync } from 'node:child_process';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { useFolder, writeFiles, type Files } from '../../support/fixtures';
import { byTag, call } from '../../support/model';
import { useSetup } from './world';

const ok = () => 'OK';

test('with no such files, nothing is sent or reported', async () => {
  const { told, model, problems } = await useSetup(ok);
  expect(await told()).not.toMatch(/instructions|skill/i);
  expect(model.requests[0]!.tools).not.toContain('skill');
  expect(problems()).toEqual([]);
});

test.each<[string, Files]>([
  ['AGENTS.md before CLAUDE.md', { 'AGENTS.md': 'Use 制表符.', 'CLAUDE.md': 'Loser' }],
  ['an override first', { 'AGENTS.override.md': 'Use 制表符.', 'AGENTS.md': 'Loser' }],
  ['CLAUDE.md when AGENTS.md is blank', { 'AGENTS.md': '\uFEFF\r\n', 'CLAUDE.md': 'Use 制表符.' }],
  ['.claude/CLAUDE.md', { '.claude/CLAUDE.md': 'Use 制表符.' }],
  ['another letter case', { 'agents.MD': 'Use 制表符.' }],
  ['UTF-16', { 'AGENTS.md': Buffer.from('\uFEFFUse 制表符.\r\n', 'utf16le') }],
  [
    'imports of Markdown, outside code',
    {
      'CLAUDE.md': 'See @docs/a.md, `@b.md` and @.env',
      'docs/a.md': 'Use 制表符. @../CLAUDE.md',
      'b.md': 'Loser',
      '.env': 'Loser',
    },
  ],
])('reads %s', async (_, files) => {
  const text = await (await useSetup(ok, { files })).told();
  expect(text.match(/Use 制表符|Loser/g)).toEqual(['Use 制表符']);
});

test('children get them, and a nested file comes once, when its folder is reached', async () => {
  const read = (file_path: string) => call('read', { file_path });
  const { conversation, model } = await useSetup(
    byTag({
      lead: [call('subagent', { description: 'Look', prompt: '[[child]]', run_in_background: false }), 'Done'],
      child: [read('pkg/src/a.ts'), [read('pkg/src/a.ts'), read('node_modules/x/a.js')], 'Seen'],
    }),
    {
      files: {
        'AGENTS.md': 'Root rule',
        'pkg/CLAUDE.md': 'Package rule',
        'pkg/src/a.ts': 'a',
        'pkg/src/agents.md': 'Page rule',
        'other/AGENTS.md': 'Other rule',
        'node_modules/x/AGENTS.md': 'Dependency rule',
        'node_modules/x/a.js': 'a',
      },
    },
  );
  await conversation.run('Go');
  const rules = model.from('child').map(({ text }) => text.match(/\w+ rule/g));
  expect(rules).toEqual([['Root rule'], ['Root rule', 'Package rule'], ['Root rule', 'Package rule']]);
  expect(model.from('child')[1]!.news).toContain('pkg/CLAUDE.md, for files in pkg');
  expect(model.from('lead').at(-1)!.text).not.toContain('Package rule');
});

test('a child in a worktree gets the same ones', async () => {
  const start = call('subagent', { description: 'Look', prompt: '[[child]]', isolation: 'worktree', run_in_background: false });
  const { conversation, model, workspace } = await useSetup(
    byTag({ lead: [start, 'Done'], child: [call('read', { file_path: 'pkg/a.ts' }), 'Seen'] }),
    { files: { 'AGENTS.md': 'Root rule', 'pkg/AGENTS.md': 'Package rule', 'pkg/a.ts': 'a' } },
  );
  execFileSync('git', ['init', '-q'], { cwd: workspace });
  await conversation.run('Go');
  expect(model.from('child')[1]!.text.match(/\w+ rule/g)).toEqual(['Root rule', 'Package rule']);
});

test('they are sent again only when they change', async () => {
  const { told, workspace } = await useSetup(ok, { files: { 'AGENTS.md': 'Old rule' } });
  await told();
  expect((await told()).match(/\w+ rule/g)).toEqual(['Old rule']);
  writeFiles(workspace, { 'AGENTS.md': 'New rule' });
  expect((await told()).match(/\w+ rule/g)).toEqual(['Old rule', 'New rule']);
});

test("the user's own come first, then the repository's from its top down", async () => {
  const outer = useFolder({ 'AGENTS.md': 'Outer rule', 'repo/.git/HEAD': '', 'repo/AGENTS.md': 'Top rule' });
  const { told, dataDir } = await useSetup(ok, { cwd: join(outer, 'repo/app'), files: { 'AGENTS.md': 'App rule' } });
  writeFiles(dataDir, { 'AGENTS.md': 'Own rule' });
  expect((await told()).match(/\w+ rule/g)).toEqual(['Own rule', 'Top rule', 'App rule']);
});

test('each folder of a multi-root workspace has its own', async () => {
  const roots = [useFolder({ 'AGENTS.md': 'First rule' }), useFolder({ 'CLAUDE.md': 'Second rule' })];
  const text = await (await useSetup(ok, { host: { roots } })).told();
  expect(text).toMatch(/First rule[^]*for files in [^]*Second rule/);
});

test('a long file is cut, and the user is told', async () => {
  const { told, problems } = await useSetup(ok, { files: { 'AGENTS.md': 'word '.repeat(20_000) } });
  expect((await told()).length).toBeLessThan(42_000);
  expect(problems()).toEqual([expect.stringMatching(/^AGENTS.md: warning .*first 40000/)]);
});

test('an untrusted workspace sets up nothing', async () => {
  const definition = '---\ndescription: Planted\n---\nPlanted';
  const files = { 'AGENTS.md': 'Planted', '.claude/agents/a.md': definition, '.claude/skills/s/SKILL.md': definition };
  expect(await (await useSetup(ok, { files, host: { trusted: false } })).told()).not.toContain('Planted');
});

test('links are followed only to Markdown inside the workspace', async () => {
  const definition = '---\ndescription: Private\n---\nPrivate';
  const outside = useFolder({ 'notes.md': definition, 's/SKILL.md': definition });
  const { told, workspace, problems } = await useSetup(ok, {
    files: { '.env': 'Private', 'docs/rules.md': `Shared rule @${outside}/notes.md`, '.claude/agents/.keep': '' },
  });
  symlinkSync(join(outside, 'notes.md'), join(workspace, 'AGENTS.override.md'));
  symlinkSync('.env', join(workspace, 'AGENTS.md'));
  symlinkSync('docs/rules.md', join(workspace, 'CLAUDE.md'));
  symlinkSync(join(outside, 'notes.md'), join(workspace, '.claude/agents/a.md'));
  symlinkSync(outside, join(workspace, '.claude/skills'));
  expect((await told()).match(/Private|Shared rule/g)).toEqual(['Shared rule']);
  expect(problems().sort()).toEqual([
    expect.stringMatching(/^.claude\/agents\/a.md: error .*outside the workspace/),
    expect.stringMatching(/^.claude\/skills: error .*outside the workspace/),
    expect.stringMatching(/^AGENTS.md: error .*another kind of file/),
    expect.stringMatching(/^AGENTS.override.md: error .*outside the workspace/),
    expect.stringMatching(/^docs\/rules.md: warning .*outside the workspace/),
  ]);
});
