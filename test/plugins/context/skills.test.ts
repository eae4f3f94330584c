import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { useFolder, writeFiles } from '../../support/fixtures';
import { byTag, call } from '../../support/model';
import { useSetup } from './world';

const skill = (header: string) => `---\n${header}\n---\nTag, then publish.\n`;

test('are listed by name, and loaded on demand, by children too', async () => {
  const { conversation, model, problems } = await useSetup(
    byTag({
      lead: [call('subagent', { description: 'Ship', prompt: '[[child]]', run_in_background: false }), 'Done'],
      child: [[call('skill', { name: 'Release' }), call('skill', { name: 'manual' })], 'Shipped'],
    }),
    {
      files: {
        '.claude/skills/release/SKILL.md': `\uFEFF${skill('description: Use when: shipping\nallowed-tools: Bash')}`.replaceAll(
          '\n',
          '\r\n',
        ),
        '.claude/skills/release/templates/SKILL.md': skill('description: Part of another'),
        '.agents/skills/group/pdf/skill.md': skill('name: pdf-forms\ndescription: Fills forms\nwhen_to_use: For PDFs'),
        '.github/skills/manual/SKILL.md': skill('description: By hand\ndisable-model-invocation: true'),
        '.github/skills/broken/SKILL.md': '---\nname: broken\n',
      },
    },
  );
  await conversation.run('Go');
  for (const tag of ['lead', 'child']) {
    expect(model.from(tag)[0]!.text).toContain('- pdf-forms: Fills forms For PDFs\n- release: Use when: shipping\n</context>');
    expect(model.from(tag)[0]!.text).not.toContain('Tag, then publish');
  }
  expect(model.from('child')[1]!.results).toEqual([
    expect.stringMatching(/\.claude\/skills\/release\n\nTag, then publish\.$/),
    'Error: There is no skill "manual". Use one of: pdf-forms, release.',
  ]);
  expect(problems()).toEqual([
    '.claude/skills/release/SKILL.md:3 info Shoal ignores "allowed-tools".',
    expect.stringMatching(/broken\/SKILL.md:1 error .*no closing/),
    expect.stringMatching(/manual\/SKILL.md:3 info Not offered/),
  ]);
});

test("linked folders count once, a loop of links ends, and the user's own links may lead anywhere", async () => {
  const { told, workspace, dataDir, problems } = await useSetup(() => 'OK', {
    files: { '.agents/skills/one/SKILL.md': skill('description: Shared'), '.claude/.keep': '' },
  });
  symlinkSync('../.agents/skills', join(workspace, '.claude/skills'));
  symlinkSync('.', join(workspace, '.agents/skills/again'));
  symlinkSync(useFolder({ 'two/SKILL.md': skill('description: Personal') }), join(dataDir, 'skills'));
  expect(await told()).toContain('tool.\n- one: Shared\n- two: Personal\n');
  expect(problems()).toEqual([]);
});

test('the list of 500 skills stays small, and a new one is offered at the next turn', async () => {
  const { told, workspace, model } = await useSetup(() => 'OK');
  await told();
  const files = Array.from({ length: 500 }, (_, n) => [
    `.agents/skills/s${n}/SKILL.md`,
    skill(`description: ${'long '.repeat(200)}`),
  ]);
  writeFiles(workspace, Object.fromEntries(files));
  const text = await told();
  expect(text.match(/^- s\d+:/gm)).toHaveLength(500);
  expect(text.length).toBeLessThan(30_000);
  expect(model.requests.map(({ tools }) => tools.includes('skill'))).toEqual([false, true]);
});
