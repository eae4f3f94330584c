import fc from 'fast-check';
import { afterAll, describe, expect, test } from 'vitest';
import { Unreadable } from '../../../src/plugins/context/files';
import { parseRole } from '../../../src/plugins/context/role-file';
import { createHarness } from '../../../src/sdk';

const harness = createHarness({ env: { SHOAL_BASE_URL: 'http://127.0.0.1:9/v1', SHOAL_MODEL: 'claude-haiku-5' } });
afterAll(() => harness.dispose());

const parse = (text: string, path = '/w/.claude/agents/a.md') => parseRole({ path, text }, harness);
const file = (header: string) => `---\n${header}\n---\nBody`;
const withField = (field: string, folder = '.claude') => parse(file(`description: D\n${field}`), `/w/${folder}/agents/a.md`);
const WRITING = ['edit', 'write', 'move', 'delete'];

describe('headers as people write them', () => {
  test.each([
    ['an unquoted colon', 'description: Use when: tests fail', 'Use when: tests fail'],
    ['a hash', 'description: Fixes C# and #include', 'Fixes C# and #include'],
    ['brackets', 'description: [Beta] helper', '[Beta] helper'],
    ['a stray quote', 'description: "Quick" helper', '"Quick" helper'],
    ['a block', 'description: |\n  One\n  ---\n  tools: all', 'One\n---\ntools: all'],
    [
      'unindented lines',
      'description: Examples:\n<example>\nuser: "Hi"\nuser: "Ho"\n</example>',
      'Examples:\n<example>\nuser: "Hi"\nuser: "Ho"\n</example>',
    ],
  ])('a description with %s', (_, field, description) => {
    const { item, problems } = parse(file(`name: a\n${field}\ntools: Read`));
    expect(item).toMatchObject({ description, tools: ['read'], prompt: 'Body' });
    expect(problems).toEqual([]);
  });

  test.each([
    'tools: Read, Grep',
    'tools: Read Grep',
    'Tools: READ, grep,',
    'tools:Read,Grep',
    '\u200B\x1b[1mtools\x1b[0m: Read, Grep',
    'tools：Read，Grep',
    'tools: [Read, "Grep"]',
    'tools: [Read, Grep',
    'tools: "Read", "Grep"',
    'tools:\n- Read\n- Grep',
    'tools:\n\t- Read\n\n\t- Grep # to search',
    'allowed-tools: Read, Grep',
    'tools:\n  * Read\n  * Grep',
    'tools: `Read` | `Grep`',
    'tools: "Read", "Grep" # no Bash',
    'tools: Read, Grep, Glob (for all files)',
    'tools:\n  "*": false\n  read: true\n  grep: true',
  ])('%j', (field) => expect(withField(field).item!.tools).toEqual(['read', 'grep']));

  test('a code fence around the file', () => {
    const text = '````chatagent\n---\ntools: [read]\n---\n```js\nx\n```\n````\n';
    expect(parse(text).item).toMatchObject({ tools: ['read'], prompt: '```js\nx\n```' });
  });

  test('none, in a file of Copilot that sets no limit', () => {
    expect(parse('# Plans\nBody', 'plan.agent.md').item).toMatchObject({ name: 'plan', prompt: '# Plans\nBody' });
    expect(() => parse(`<!-- Draft -->\n${file('tools: [read]')}`, 'plan.agent.md')).toThrow('must start with a header');
  });

  test('blank lines before it, and a margin', () => {
    expect(parse('\n\n--- \n  description: D\n  tools: Read\n---\n\nBody\n').item).toMatchObject({
      tools: ['read'],
      prompt: 'Body',
    });
  });

  test.each([
    ['description: D\ntools: Read', /must start with a header/, undefined],
    ['---\ndescription: D\ntools: Read\nBody', /no closing/, 1],
    [file('description: D\n  tools: Read'), /reads as part of "description"/, 3],
    [file('description: D\ntools = Read'), /reads as part of "description"/, 3],
    [file('description: D\n---\nMore\ntools: Read'), /comes after the "---" on line 3/, 5],
    [file('{ "tools": ["Read"] }'), /key: value/, 2],
    [file('permissionMode: readonyl'), /unknown value/, 2],
    [file('disallowedTools:\n  - bash: yes'), /list of names/, 2],
    [file('tools: All tools except Write, Edit'), /reads as a sentence/, 2],
    [file('tools: Read, no Bash'), /"no Bash" reads as a sentence/, 2],
    [file('tools: Read\nYou never edit'), /reads as a sentence/, 2],
    [file('tools: Read, Bash *'), /reads as a sentence/, 2],
    [file('tools: ["*", "!Bash"]'), /seems to make an exception/, 2],
    [file('disallowedTools: Bash(rm:*, Write'), /must pair up/, 2],
    [file('disallowedTools: (Bash, Write)'), /follow a name/, 2],
    [file('description: Use when: asked\ntols: Read'), /"tols" looks like a limit/, 3],
    [file('disalowedTools: Bash'), /looks like a limit/, 2],
    [file('blocked_tools: Bash'), /looks like a limit/, 2],
    [file('name: Codex'), /name of a backend/, 2],
  ])('%j is not loaded', (text, message, line) => {
    expect(() => parse(text)).toThrow(expect.objectContaining({ message: expect.stringMatching(message), line }));
  });
});

test.each([
  ['a long header', file(`description: ${'x'.repeat(50_000)}`), 'a.md', 'over 50000 characters'],
  ['a deep header', file(`permission: ${'{a: '.repeat(70)}deny${'}'.repeat(70)}`), 'a.md', 'over 64 levels'],
  ['a long name', file(`tools: ${'read/'.repeat(300)}`), 'a.md', 'over 1000 characters'],
  ['a long key', file(`permission:\n  ? ${'_'.repeat(2000)}\n  : deny`), 'a.md', 'over 1000 characters'],
  ['deep TOML', `developer_instructions = "Body"\n${'a.'.repeat(70)}a = 1`, 'a.toml', 'over 64 levels'],
])('%s is refused', (_, text, path, cause) => expect(() => parse(text, path)).toThrow(cause));

describe('rights', () => {
  test.each([
    ['.claude', '', { tools: undefined, deniedTools: undefined, ceiling: undefined }],
    ['.claude', 'tools: *', { tools: undefined }],
    ['.claude', 'disallowedTools: Write/Edit, **Bash**', { deniedTools: expect.arrayContaining([...WRITING, 'bash']) }],
    ['.claude', 'tools: All tools', { tools: undefined }],
    ['.claude', 'tools: all (but not Bash)', { tools: [] }],
    ['.claude', 'tools: Read SlashCommand, Google Docs', { tools: ['read', 'SlashCommand', 'Google', 'Docs'] }],
    ['.claude', 'disallowedTools: mcp__*__drop', { deniedTools: ['mcp__*'] }],
    ['.opencode', 'tools:\n  my_db_*: false', { deniedTools: expect.arrayContaining(['mcp__my_db__*']) }],
    ['.opencode', 'permission:\n  db_drop: deny', { deniedTools: expect.arrayContaining(['mcp__db__drop']) }],
    ['.opencode', 'permission:\n  "*_drop": deny', { deniedTools: expect.arrayContaining(['mcp__*']) }],
    ['.opencode', 'permission:\n  external_directory: deny', { ceiling: 'workspace', deniedTools: undefined }],
    ['.claude', 'tools:', { tools: [] }],
    ['.claude', 'tools: Edit, Bash, TodoWrite', { tools: ['edit', 'bash', 'job_*'] }],
    ['.claude', 'tools: Read, Bash(git diff:*, git log:*)', { tools: ['read'] }],
    ['.claude', 'tools: mcp__db, mcp__web__get', { tools: ['mcp__db__*', 'mcp__web__get'] }],
    ['.claude', 'disallowedTools: Write, Bash(rm:*)', { deniedTools: ['write', 'move', 'delete', 'bash'] }],
    ['.claude', 'disallowedTools: mcp__my.db__drop', { deniedTools: ['mcp__my_db__drop*'] }],
    ['.claude', 'permissionMode: plan', { ceiling: 'read-only' }],
    ['.claude', 'permissionMode: bypassPermissions', { ceiling: undefined }],
    ['.claude', 'tools: Read\nskills: [pdf]', { tools: ['read', 'skill'], prompt: 'Body\n\nFirst load these skills: pdf.' }],
    [
      '.claude',
      'isolation: worktree\neffort: High\nmodel: haiku',
      { isolation: 'worktree', effort: 'high', model: 'claude-haiku-5' },
    ],
    ['.github', "tools: ['edit', 'search/codebase', 'db/*']", { tools: [...WRITING, 'glob', 'grep', 'read', 'mcp__db__*'] }],
    ['.github', "model: ['GPT-9', 'Claude-Haiku-5']", { model: 'claude-haiku-5' }],
    ['.github', 'agents: []', { deniedTools: expect.arrayContaining(['subagent', 'ralph', 'workflow']) }],
    ['.opencode', 'tools:\n  edit: false\n  read: true', { tools: undefined, deniedTools: WRITING }],
    [
      '.opencode',
      'permission:\n  webfetch: deny\n  bash:\n    "*": ask\n    "ls": allow',
      { deniedTools: ['web_fetch', 'bash'] },
    ],
    ['.opencode', 'permission: deny', { tools: [] }],
    ['.shoal', 'permissions: read-only', { ceiling: 'read-only' }],
  ])('%s %j', (folder, field, expected) => expect(withField(field, folder).item).toMatchObject(expected));

  test('what is ignored is reported on its line', () => {
    const { problems } = withField('color: red\nhooks:\n  Stop: x\nauthor: Me\ntools: Reed\npermissionMode: dontAsk');
    expect(problems.map(({ line, severity, message }) => `${line} ${severity} ${message}`)).toEqual([
      '3 info Shoal ignores "color".',
      '4 warning Shoal ignores "hooks".',
      '6 warning Shoal does not know "author", and ignores it.',
      '7 warning Shoal has no tool like Reed.',
      '8 warning "permissionMode: dontAsk" is ignored: a file can only narrow rights.',
    ]);
  });

  test.each(['mode: primary', 'disable: true', 'disable-model-invocation: true'])('%s is not for delegation', (field) => {
    expect(withField(field)).toEqual({ name: 'a', problems: [expect.objectContaining({ severity: 'info' })] });
  });

  test("Codex's TOML", () => {
    const toml = 'name = "r"\ndescription = "D"\nsandbox_mode = "read-only"\ndeveloper_instructions = """\nBody\n"""\n';
    expect(parse(toml, 'a.toml').item).toMatchObject({ name: 'r', prompt: 'Body', ceiling: 'read-only' });
    expect(parse(`${toml}[tools]\nweb_search = true`, '/w/.codex/agents/a.toml').item!.tools).toBeUndefined();
    const swallowed = 'developer_instructions = "Body"\n[mcp_servers.docs]\nurl = "u"\nsandbox_mode = "read-only"';
    expect(() => parse(swallowed, 'a.toml')).toThrow(expect.objectContaining({ line: 4 }));
    expect(() => parse('', 'a.toml')).toThrow('developer_instructions');
    expect(() => parse(`${toml}model = oops`, 'a.toml')).toThrow(expect.objectContaining({ line: 7 }));
  });
});

describe('fuzzing', () => {
  const runs = { seed: 11, numRuns: Number(process.env.SHOAL_FUZZ_RUNS ?? 1500) };
  const pieces = [
    '\n',
    '\n  ',
    '\n---\n',
    ': ',
    ':',
    '"',
    "'",
    '[',
    ']',
    '{',
    '}',
    '#',
    '- ',
    '&a ',
    '*a',
    '!',
    '\t',
    '\\',
    'x',
    '? ',
  ];
  const junk = fc.array(fc.oneof(fc.constantFrom(...pieces), fc.string({ unit: 'grapheme', maxLength: 3 })), { maxLength: 10 });
  const text = junk.map((parts) => parts.join(''));

  function attempt(source: string, path?: string) {
    try {
      return parse(source, path).item;
    } catch (error) {
      expect(error).toBeInstanceOf(Unreadable);
    }
  }

  test('whatever surrounds a limit, the role keeps it or is not loaded', () => {
    let loaded = 0;
    fc.assert(
      fc.property(text, text, text, (name, before, after) => {
        const role = attempt(file(`name: ${name}\ndescription: ${before}\ntools: Read\npermissionMode: plan\ncolor: ${after}`));
        if (!role) return;
        loaded++;
        expect(role).toMatchObject({ tools: ['read'], ceiling: 'read-only' });
      }),
      runs,
    );
    // Refusing every file would pass too.
    expect(loaded).toBeGreaterThan(runs.numRuns / 4);
  });

  test('a damaged list never allows more', () => {
    fc.assert(
      fc.property(text, text, (before, after) => {
        fc.pre(!(before + after).includes('*'));
        const role = attempt(file(`description: D\ntools: ${before} Read ${after}`));
        if (role) expect(role.tools).not.toEqual(undefined);
      }),
      runs,
    );
  });

  test('any text is a role or a clear refusal', () => {
    const keys = fc.constantFrom('tools', 'model', 'permission', 'name', 'skills', 'agents', 'constructor', '__proto__');
    fc.assert(
      fc.property(keys, text, fc.json(), (key, value, json) => {
        for (const each of [value, json]) {
          expect(attempt(file(`${key}: ${each}`))?.name).not.toBe('');
          expect(attempt(`developer_instructions = 'Body'\n${key} = ${each}`, 'a.toml')?.name).not.toBe('');
        }
      }),
      runs,
    );
  });
});
