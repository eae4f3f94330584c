// What a definition's fields mean for rights. Whatever Shoal cannot keep exactly, it keeps more narrowly.
import type { Problem } from '../../core/host';
import type { Role } from '../../core/plugin';
import { narrowest, type Preset } from '../../protocol/presets';
import { oneLine } from '../../protocol/text';
import { Unreadable } from './files';
import { type Field, flagOf, plainKey } from './header';
import { namesIn, refuseLong, wordsIn } from './name-list';
import { DELEGATING, opencodeTools, toolsFor, WRITING } from './tool-names';

const CEILINGS = new Map<string, Preset>([
  ['plan', 'read-only'],
  ['readonly', 'read-only'],
  ['workspace', 'workspace'],
  ['workspacewrite', 'workspace'],
  ['default', 'full'],
  ['manual', 'full'],
]);
const NAMES_ONLY = 'List only names, with commas between them, and put exceptions in "disallowedTools".';
const WIDER_MODES = ['acceptedits', 'auto', 'dontask', 'bypasspermissions', 'dangerfullaccess', 'full'];

const isMap = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** Such as `Bash(git diff:*)`. */
const isPartial = (name: string): boolean => /\((?!\*\))/.test(name);

export class RoleRights {
  #tools?: string[];
  readonly #denied = new Set<string>();
  #ceiling: Preset = 'full';

  /** By `plainKey`. */
  readonly fields: Record<string, (field: Field) => void> = {
    tools: (field) => {
      const { key, value, line } = field;
      if (!isMap(value)) return this.#allow(field);
      const flags = Object.values(value).map(flagOf);
      if (flags.includes(undefined)) throw new Unreadable(`"${key}" must be a list, or give each tool true or false.`, line);
      // For these two, a tool that the map leaves out stays on.
      if (this.product === '.opencode' || this.product === '.codex' || flags.includes(false)) this.#switches(field, value);
      else this.#allow(field, Object.keys(value));
    },
    allowedtools: (field) => this.#allow(field),
    tool: (field) => this.#allow(field),
    disallowedtools: (field) => namesIn(field).forEach((name) => this.#deny(name, field)),
    deniedtools: (field) => namesIn(field).forEach((name) => this.#deny(name, field)),
    permission: (field) =>
      isMap(field.value) ? this.#switches(field, field.value) : this.#switches(field, { '*': field.value }),
    permissions: (field) => (isMap(field.value) ? this.#switches(field, field.value) : this.#mode(field)),
    permissionmode: (field) => this.#mode(field),
    sandboxmode: (field) => this.#mode(field),
    readonly: (field) => {
      if (flagOf(field.value) !== false) this.#ceiling = 'read-only';
    },
    agents: (field) => {
      if (!namesIn(field).includes('*')) DELEGATING.forEach((tool) => this.#denied.add(tool));
      if (namesIn(field).some((name) => name !== '*'))
        this.#note(field, 'warning', 'Shoal cannot limit which agents a role starts, so this one starts none.');
    },
  };

  constructor(
    private readonly problems: Omit<Problem, 'path'>[],
    /** Whether one of Shoal's tools has this name. */
    private readonly isTool: (name: string) => boolean,
    /** The product whose folder the file is in, such as `.opencode`. */
    private readonly product: string | undefined,
  ) {}

  get limits(): Pick<Role, 'tools' | 'deniedTools' | 'ceiling'> {
    return {
      tools: this.#tools && [...new Set(this.#tools)],
      deniedTools: this.#denied.size ? [...this.#denied] : undefined,
      ceiling: this.#ceiling === 'full' ? undefined : this.#ceiling,
    };
  }

  #allow(field: Field, names = this.#listed(field)): void {
    if (this.#tools) throw new Unreadable('There are two lists of allowed tools. Keep one.', field.line);
    if (names.length === 0 && !Array.isArray(field.value))
      this.#note(field, 'warning', `"${field.key}" allows nothing, so this role has no tools. Remove it to allow all.`);
    const missing: string[] = [];
    const tools = names.flatMap((name) => {
      refuseLong(name, field);
      if (isPartial(name)) {
        this.#note(field, 'warning', `Shoal cannot allow only part of a tool, so ${name} is left out.`);
        return [];
      }
      const ours = this.#toolsFor(name);
      if (ours ? ours.length === 0 : !this.isTool(name)) missing.push(name);
      return ours ?? [name];
    });
    const severity = missing.every((name) => this.#toolsFor(name)) ? 'info' : 'warning';
    if (missing.length) this.#note(field, severity, `Shoal has no tool like ${missing.join(', ')}.`);
    if (!tools.includes('*')) this.#tools = tools;
    else if (severity === 'warning' || names.some(isPartial))
      throw new Unreadable(`"${field.key}" allows all tools, and seems to make an exception. ${NAMES_ONLY}`, field.line);
  }

  /** In "no Bash" or "never edit", a tool's name does not allow it. */
  #listed(field: Field): string[] {
    const isKnown = (word: string): boolean => this.#toolsFor(word) !== undefined || this.isTool(word);
    const isProse = (word: string): boolean => (isKnown(word) ? toolsFor(word)?.[0] === '*' : !/[a-z][A-Z]|\w[_/]\w/.test(word));
    const entries = wordsIn(field);
    const sentence = entries.find((words) => words.length > 1 && words.some(isKnown) && words.some(isProse));
    if (sentence) throw new Unreadable(`"${oneLine(sentence.join(' '), 60)}" reads as a sentence. ${NAMES_ONLY}`, field.line);
    return entries.flat();
  }

  #deny(name: string, field: Field): void {
    refuseLong(name, field);
    if (isPartial(name)) this.#note(field, 'warning', `Shoal cannot deny only part of a tool, so ${name} denies all of it.`);
    // Such as "Write/Edit" or "**Bash**".
    const words = name.match(/\w+/g) ?? [];
    if (words[0] !== name && words.every((word) => toolsFor(word))) for (const word of words) this.#deny(word, field);
    // Only a trailing * is matched, so one in the middle denies all that start alike.
    const ours = this.#toolsFor(name.replace(/(?<=\w)\*.+/s, '*'));
    if (!ours && !this.isTool(name) && !name.endsWith('*')) this.#note(field, 'warning', `Shoal has no tool like ${name}.`);
    // Jobs serve the shell and delegation alike, and start nothing by themselves.
    for (const tool of ours ?? [name]) if (tool !== 'job_*') this.#denied.add(tool);
    if (ours?.some((tool) => WRITING.includes(tool))) this.#denied.add('move').add('delete');
  }

  /** opencode's maps: of booleans, or of allow, ask and deny, perhaps by pattern. */
  #switches(field: Field, map: Record<string, unknown>): void {
    const isAllowed = (value: unknown): boolean =>
      isMap(value) ? Object.values(value).every(isAllowed) : (flagOf(value) ?? value === 'allow');
    for (const [name, value] of Object.entries(map)) {
      if (isAllowed(value)) continue;
      if (name === 'external_directory') {
        this.#ceiling = narrowest(this.#ceiling, 'workspace');
        this.#note(field, 'info', `For "${name}", this role's file tools ask before they leave the workspace.`);
        continue;
      }
      if (flagOf(value) === undefined && value !== 'deny')
        this.#note(field, 'warning', `A role cannot ask first or use patterns, so "${name}" is denied.`);
      if (name !== '*') this.#deny(name, field);
    }
    const allowed = Object.keys(map).filter((name) => isAllowed(map[name]));
    if ('*' in map && !allowed.includes('*')) this.#allow(field, allowed);
  }

  #mode(field: Field): void {
    const mode = typeof field.value === 'string' ? plainKey(field.value) : '';
    const ceiling = CEILINGS.get(mode);
    if (ceiling) this.#ceiling = narrowest(this.#ceiling, ceiling);
    else if (WIDER_MODES.includes(mode))
      this.#note(field, 'warning', `"${field.key}: ${String(field.value)}" is ignored: a file can only narrow rights.`);
    else throw new Unreadable(`"${field.key}" has an unknown value. Use read-only or workspace, or remove it.`, field.line);
  }

  #toolsFor(written: string): string[] | undefined {
    const name = written.replace(/\(.*/s, '');
    // For these two, "edit" is every way of changing files.
    const isBroad = this.product === '.github' || this.product === '.opencode';
    if (isBroad && /^edit(\/\*)?$/i.test(name)) return WRITING;
    // Copilot's searches return whole files, and its agents often have no other way to read.
    if (this.product === '.github' && /^(search\/)?(search|codebase)$|^search\/\*$/.test(name)) return ['glob', 'grep', 'read'];
    return toolsFor(name) ?? (this.product === '.opencode' && !this.isTool(name) ? opencodeTools(name) : undefined);
  }

  #note({ line }: Field, severity: Problem['severity'], message: string): void {
    this.problems.push({ line, severity, message });
  }
}
