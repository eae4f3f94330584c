// Turns an agent definition, in the format of Shoal, Claude Code, Copilot, Codex or opencode, into a role.
import type { PluginContext, Role } from '../../core/plugin';
import { RESERVED_BACKENDS } from '../../protocol/backend-settings';
import { oneLine } from '../../protocol/text';
import type { Definition, SetupFile } from './catalogue';
import { parseCodex } from './codex-file';
import { Unreadable } from './files';
import { type Field, flagOf, type Header, parseHeader, strayLimit, type Vocabulary, textOf } from './header';
import { plainName, roleNameOf } from './names';
import { namesIn } from './name-list';
import { RoleRights } from './role-rights';

type Registries = Pick<PluginContext, 'tools' | 'models' | 'subagents' | 'settings'>;

/** Also while their plugins are off. */
const BACKENDS = [...RESERVED_BACKENDS, 'acp'];
const EFFORTS = ['effort', 'reasoningeffort', 'modelreasoningeffort'];
const USED = ['name', 'description', 'model', 'isolation', 'skills', 'mode', 'disable', 'disablemodelinvocation', ...EFFORTS];
/** Ignoring these changes what the agent does, so it earns a warning. */
const MISSED = ['hooks', 'mcpservers', 'maxturns', 'steps', 'maxsteps', 'memory', 'handoffs', 'prompt'];
const COSMETIC = ['color', 'hidden', 'temperature', 'topp', 'background', 'target', 'argumenthint', 'userinvocable', 'infer'];

/** The word, and what is left of it without each one of its letters. Two words that share one of these are a typo apart. */
const shortenings = (word: string): string[] => [word, ...[...word].map((_, at) => word.slice(0, at) + word.slice(at + 1))];
const NEAR_LIMITS = new Set(
  ['tools', 'allowedtools', 'disallowedtools', 'permission', 'permissionmode', 'sandboxmode', 'readonly'].flatMap(shortenings),
);

/** A field that was surely meant to limit rights, so ignoring it would widen them. */
function resemblesLimit(key: string): boolean {
  if (/^(block|deny|disabled|disallow|enabled|exclude|forbid|restrict).*tools?$|^sandbox$/.test(key)) return true;
  return key.length < 20 && shortenings(key).some((each) => NEAR_LIMITS.has(each));
}

function parseMarkdown({ path, text }: SetupFile, vocabulary: Vocabulary): Header {
  const header = parseHeader(text, vocabulary);
  if (header) return header;
  // Copilot needs no header, and this ending shows that the file is more than notes.
  if (/\.agent\.md$/i.test(path) && text.trim() && strayLimit(text.split('\n'), vocabulary) < 0)
    return { fields: new Map(), body: text.trim() };
  throw new Unreadable('It must start with a header between "---" lines, with a name and a description.');
}

/** The first of the file's choices that is set up here: by its name, without its provider, or as an alias such as `sonnet`. */
function chooseModel(field: Field | undefined, name: string, { models, settings }: Registries): Pick<Role, 'model' | 'notice'> {
  const wanted = [field?.value].flat().filter((each): each is string => typeof each === 'string' && each.trim() !== '');
  const names = models.list().map((model) => model.name);
  for (const choice of wanted.map((each) => each.trim().toLowerCase())) {
    if (choice === 'inherit') return {};
    const isAlias = /^(sonnet|opus|haiku|fable)$/.test(choice);
    const model =
      names.find((each) => each.toLowerCase() === choice) ??
      names.find((each) => each.toLowerCase() === choice.replace(/^[^/]*\//, '')) ??
      names.find((each) => isAlias && each.toLowerCase().includes(choice));
    if (model) return { model };
  }
  if (wanted.length === 0) return {};
  const instead = settings.subagent.model || "its parent's model";
  return { notice: `No model named "${oneLine(wanted.join('" or "'), 100)}" is set up, so "${name}" runs on ${instead}.` };
}

function whyUnused(fields: Header['fields']): string | undefined {
  if (textOf(fields.get('mode'))?.toLowerCase() === 'primary') return 'it is a primary agent, not a subagent';
  const off = ['disable', 'disablemodelinvocation'].map((key) => fields.get(key)).find((field) => flagOf(field?.value));
  return off && `"${off.key}" is true`;
}

export function parseRole({ path, text }: SetupFile, registries: Registries): Definition<Role> {
  const problems: Definition<Role>['problems'] = [];
  const product = /.*[\\/](\.\w+)[\\/]agents?[\\/]/.exec(path)?.[1];
  const rights = new RoleRights(problems, (tool) => registries.tools.get(tool) !== undefined, product);
  const limits = new Map(Object.entries(rights.fields));
  const limiting = { has: (key: string): boolean => limits.has(key) || resemblesLimit(key) };
  const known = new Set([...limits.keys(), ...USED, ...MISSED, ...COSMETIC]);
  const header = /\.toml$/i.test(path) ? parseCodex(text) : parseMarkdown({ path, text }, { known, limiting });
  const { fields, body } = header;

  const name = plainName(textOf(fields.get('name')) ?? '') || roleNameOf(path);
  if (!name) throw new Unreadable('It needs a name with a letter or a digit in it.');
  if (BACKENDS.includes(name) || registries.subagents.get(name))
    throw new Unreadable(`"${name}" is the name of a backend. Give it another.`, fields.get('name')?.line);
  const unused = whyUnused(fields);
  if (unused) return { name, problems: [{ severity: 'info', message: `Not used: ${unused}.` }] };

  for (const [key, field] of fields) {
    const apply = limits.get(key);
    if (apply) apply(field);
    else if (limiting.has(key)) {
      const message = `"${field.key}" looks like a limit, but Shoal does not know it. Use tools, disallowedTools or permissions.`;
      throw new Unreadable(message, field.line);
    } else if (!USED.includes(key)) {
      const message = known.has(key) ? `Shoal ignores "${field.key}".` : `Shoal does not know "${field.key}", and ignores it.`;
      problems.push({ line: field.line, severity: COSMETIC.includes(key) ? 'info' : 'warning', message });
    }
  }
  const isolation = fields.get('isolation');
  if (isolation && !/^(worktree|none)$/i.test(textOf(isolation) ?? ''))
    throw new Unreadable('"isolation" can only be worktree.', isolation.line);
  const description = textOf(fields.get('description'));
  if (!description) problems.push({ severity: 'warning', message: 'Add a description, which tells the lead when to use it.' });
  const choice = chooseModel(fields.get('model'), name, registries);
  if (choice.notice) problems.push({ line: fields.get('model')?.line, severity: 'info', message: choice.notice });

  const { tools, ...otherLimits } = rights.limits;
  const skillsField = fields.get('skills');
  const skills = skillsField && !/\.toml$/i.test(path) ? namesIn(skillsField) : [];
  const item: Role = {
    name,
    description: description ?? oneLine(body, 120),
    prompt: skills.length ? `${body}\n\nFirst load these skills: ${skills.join(', ')}.` : body,
    ...otherLimits,
    tools: tools && skills.length ? [...tools, 'skill'] : tools,
    ...choice,
    effort: EFFORTS.map((key) => textOf(fields.get(key))?.toLowerCase()).find(Boolean),
    isolation: textOf(isolation)?.toLowerCase() === 'worktree' ? 'worktree' : undefined,
  };
  return { name, item, problems };
}
