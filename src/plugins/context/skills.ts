import { dirname } from 'node:path';
import * as z from 'zod';
import type { Plugin } from '../../core/plugin';
import { mayUse } from '../../core/policy';
import { isOffered } from '../../core/prompt';
import { defineTool } from '../../core/tool';
import { clip } from '../../protocol/text';
import { shownPath } from '../../system/files/paths';
import { catalogue } from './catalogue';
import { plainName, skillNameOf } from './names';
import type { Skill } from './skill-file';

/** Every agent is sent the list, so descriptions share this much and get shorter as skills get many. */
const DESCRIPTIONS_CHARS = 12_000;
const LEAST_DESCRIPTION_CHARS = 40;

function listing(skills: Skill[]): string {
  const room = Math.max(LEAST_DESCRIPTION_CHARS, Math.floor(DESCRIPTIONS_CHARS / skills.length));
  const lines = skills.map(({ name, description }) => `- ${name}: ${clip(description, room)}`);
  return `Skills. When one fits your task, load it first with the skill tool.\n${lines.join('\n')}`;
}

export const skills: Plugin = (plugin) => {
  let all: Skill[] = [];
  let text = '';
  const tool = defineTool({
    name: 'skill',
    description: 'Load the instructions of a listed skill.',
    input: z.object({ name: z.string() }),
    effect: 'none',
    available: () => all.length > 0,
    async run({ name }, { host }) {
      const skill = all.find((each) => each.name === plainName(name));
      if (!skill)
        throw new Error(`There is no skill "${clip(name, 64)}". Use one of: ${all.map((each) => each.name).join(', ')}.`);
      // Relative, so that an isolated agent uses its own copy.
      const folder = shownPath({ cwd: host.roots[0] }, dirname(skill.path));
      return `Skill ${skill.name}. Follow it where it fits your task. Paths in it start from ${folder}\n\n${skill.body}`;
    },
  });
  plugin.tools.register(tool);
  const source = catalogue<Skill>(plugin, {
    name: 'skills',
    folders: ['.shoal/skills', '.agents/skills', '.claude/skills', '.github/skills', '.codex/skills', '.opencode/skills'],
    personal: 'skills',
    pick: (name) => (/^skill\.md$/i.test(name) ? 'whole' : undefined),
    nameOf: skillNameOf,
    parse: async (file) => (await import('./skill-file')).parseSkill(file),
    loaded(items) {
      all = items;
      text = listing(items);
    },
    sections: ({ conversation, agent, settings }) =>
      isOffered(tool, settings) && mayUse(conversation.state, agent, tool.name) ? [{ name: 'skills', text }] : [],
  });
  plugin.context.register(source);
  return () => plugin.host.report('skills', []);
};
