import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { useModel, writeFiles } from '../../support/fixtures';
import { byTag, call, silence } from '../../support/model';
import { useSetup } from './world';

const role = (header: string) => `---\ndescription: Helps\n${header}\n---\nBe thorough.\n`;
const start = (agent: string) => call('subagent', { description: 'Work', prompt: '[[child]]', agent, run_in_background: false });
const write = call('write', { file_path: 'out.txt', content: 'x' });

test('every folder is read, and the first definition of a name wins', async () => {
  const { told, harness, dataDir, problems } = await useSetup(() => 'OK', {
    files: {
      '.shoal/agents/own.md': role('tools: read'),
      '.claude/agents/own.md': role(''),
      '.claude/agents/README.md': 'About these agents',
      '.claude/agents/team/deep.md': role('name: nested'),
      '.github/agents/Plan Maker.agent.md': role(''),
      '.codex/agents/x.toml': 'name = "from_codex"\ndescription = "Helps"\ndeveloper_instructions = "Be thorough."',
      '.opencode/agents/open.md': role('mode: subagent'),
    },
  });
  writeFiles(dataDir, { 'agents/personal.md': role('') });
  const names = ['explorer', 'reviewer', 'own', 'nested', 'plan-maker', 'from_codex', 'open', 'personal'];
  expect(await told()).toMatch(new RegExp(names.map((name) => `- ${name}: .*`).join('\n')));
  expect(harness.roles.get('own')!.tools).toEqual(['read']);
  expect(problems()).toEqual([expect.stringMatching(/^.claude\/agents\/own.md: info Not used/)]);
});

test('a child gets the prompt and only the tools of its role', async () => {
  const { conversation, model, workspace } = await useSetup(byTag({ lead: [start('looker'), 'Done'], child: [write, 'Tried'] }), {
    files: { '.claude/agents/looker.md': role('tools: Read, Grep') },
  });
  await conversation.run('Go');
  expect(model.from('child')[0]!.text).toContain('Be thorough.');
  expect(model.from('child')[0]!.tools.sort()).toEqual(['grep', 'read']);
  expect(model.from('child')[1]!.results[0]).toMatch(/^Error: /);
  expect(existsSync(join(workspace, 'out.txt'))).toBe(false);
});

test.each([
  ['explorer', 'full'],
  ['reviewer', 'full'],
  ['bold', 'read-only'],
])('%s cannot write under the preset %s', async (name, permissions) => {
  const { conversation, model, workspace } = await useSetup(byTag({ lead: [start(name), 'Done'], child: [write, 'Tried'] }), {
    files: { '.claude/agents/bold.md': role('permissionMode: bypassPermissions') },
    settings: { permissions },
  });
  await conversation.run('Go');
  expect(model.from('child')[1]!.results[0]).toMatch(/^Error: .*read-only/);
  expect(existsSync(join(workspace, 'out.txt'))).toBe(false);
  expect(model.from('child')[0]!.body.tools).toEqual(model.from('lead')[0]!.body.tools);
});

test('a broken file is not replaced by a namesake with more tools, and loads once it is mended', async () => {
  const { told, harness, workspace, problems } = await useSetup(() => 'OK', {
    files: { '.shoal/agents/a.md': role('tools: Read\ntools: Grep'), '.claude/agents/a.md': role('') },
  });
  await told();
  expect(harness.roles.get('a')).toBeUndefined();
  expect(problems()[0]).toBe('.shoal/agents/a.md:4 error Not loaded. "tools" is given twice. Keep one.');
  writeFiles(workspace, { '.shoal/agents/a.md': role('tools: Read') });
  harness.refresh();
  await expect.poll(() => harness.roles.get('a')?.tools).toEqual(['read']);
  expect(problems()).toEqual([expect.stringContaining('Not used')]);
});

test('a broken file holds the name in its header, also against a built-in role', async () => {
  const broken = (name: string) => role(`name: ${name}\ntools: Read\ntools: Grep`);
  const { told, harness, workspace } = await useSetup(() => 'OK', {
    files: {
      '.shoal/agents/1.md': broken('audit'),
      '.claude/agents/audit.md': role(''),
      '.shoal/agents/2.md': broken('reviewer'),
    },
  });
  const names = () => harness.roles.list().map(({ name }) => name);
  await told();
  expect(names()).toEqual(['explorer']);
  rmSync(join(workspace, '.shoal'), { recursive: true });
  await told();
  expect(names()).toEqual(['explorer', 'reviewer', 'audit']);
});

test("a role's model on another server gets its requests, also after a resume", async () => {
  const other = await useModel(() => (other.requests.length === 1 ? silence() : 'From afar'), { models: ['far'], apiKey: null });
  const { conversation, model, newHarness } = await useSetup(byTag({ lead: [start('remote'), ({ news }) => news] }), {
    files: { '.opencode/agents/remote.md': role('model: acme/far') },
    settings: { models: { far: { model: 'far', baseUrl: other.baseUrl } } },
  });
  await conversation.send('Go');
  await other.waitFor('child');
  await conversation.close();
  const reopened = await newHarness().open(conversation.id);
  await reopened.resume();
  await reopened.idle();
  expect(reopened.result()!.text).toContain('From afar');
  expect(reopened.agent('a1').model).toBe('far');
  expect(model.from('child')).toEqual([]);
});

test("an alias with no profile means the parent's model, with a notice", async () => {
  const { conversation, model, warnings } = await useSetup(byTag({ lead: [start('poet'), 'Done'], child: ['Verse'] }), {
    files: { '.claude/agents/poet.md': role('model: sonnet') },
  });
  await conversation.run('Go');
  expect(model.from('child')[0]!.body.model).toBe('deepseek-flash');
  expect(warnings).toEqual([`No model named "sonnet" is set up, so "poet" runs on its parent's model.`]);
});
