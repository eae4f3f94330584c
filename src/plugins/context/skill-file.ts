import { oneLine } from '../../protocol/text';
import type { Definition, SetupFile } from './catalogue';
import { Unreadable } from './files';
import { flagOf, parseHeader, textOf } from './header';
import { plainName, skillNameOf } from './names';

export interface Skill {
  name: string;
  description: string;
  path: string;
  body: string;
}

const MOST_DESCRIPTION_CHARS = 400;
const USED = ['name', 'description', 'whentouse', 'disablemodelinvocation'];
const LABELS = ['license', 'compatibility', 'metadata', 'version', 'argumenthint', 'userinvocable'];
const IGNORED = [
  'allowedtools',
  'disallowedtools',
  'arguments',
  'model',
  'effort',
  'context',
  'agent',
  'hooks',
  'paths',
  'shell',
];
const VOCABULARY = { known: new Set([...USED, ...LABELS, ...IGNORED]), limiting: new Set(['disablemodelinvocation']) };

export function parseSkill({ path, text }: SetupFile): Definition<Skill> {
  const { fields, body } = parseHeader(text, VOCABULARY) ?? { fields: new Map<string, never>(), body: text.trim() };
  const name = plainName(textOf(fields.get('name')) ?? '') || skillNameOf(path);
  const manual = fields.get('disablemodelinvocation');
  if (manual && flagOf(manual.value) !== false) {
    const message = `Not offered to agents, as "${manual.key}" asks. To use it, mention this file in a message.`;
    return { name, problems: [{ line: manual.line, severity: 'info', message }] };
  }
  if (!name || !body) throw new Unreadable(name ? 'It has no instructions.' : 'It needs a name with a letter or a digit in it.');
  const problems: Definition<Skill>['problems'] = [...fields]
    .filter(([key]) => !USED.includes(key) && !LABELS.includes(key))
    .map(([, { key, line }]) => ({ line, severity: 'info', message: `Shoal ignores "${key}".` }));
  const description = ['description', 'whentouse'].flatMap((key) => textOf(fields.get(key)) ?? []).join(' ');
  if (!description) problems.push({ severity: 'warning', message: 'Add a description, which tells agents when to load it.' });
  return { name, problems, item: { name, path, body, description: oneLine(description || body, MOST_DESCRIPTION_CHARS) } };
}
