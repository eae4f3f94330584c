import { spawnSync } from 'node:child_process';
import { appendFileSync, chmodSync, existsSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { literalWords } from '../../src/system/policy/parse';
import { listRules, removeRule } from '../../src/system/policy/rules';
import { useFolder, writeFiles } from '../support/fixtures';
import type { SetupOptions } from '../support/harness';
import { call } from '../support/model';
import { commitAll } from '../support/git';
import { useAgent } from './support';

const FULL = { escalate: 'full' };

describe('a literal command', () => {
  const plain = fc.constantFrom('a', 'b', '1', '-x', '--k=v', './p', '中', ' ', ' ', ' ', "'q r'", '"s t"', "''", '""', 'HEAD~1');
  const special = fc.constantFrom(
    ...`'"\\$\`;&|<>(){}[]*?~#!=:,%^@+\n\r\t\u00a0\u3000`,
    '$V',
    '$(a)',
    '&&',
    '2>',
    '<<<',
    '==',
    '=~',
    '..',
    '0x',
    '~/',
  );
  const pieces = fc.array(fc.oneof({ arbitrary: plain, weight: 5 }, special), { maxLength: 8 }).map((list) => list.join(''));

  test('is, to the real bash, one call with exactly those words', async () => {
    const cwd = useFolder({ a: '', b: '' });
    const accepted = new Map<string, string[]>();
    for (const rest of fc.sample(pieces, { seed: 4, numRuns: 6000 })) {
      const words = await literalWords(`show ${rest}`);
      if (words) accepted.set(`show ${rest}`, words);
    }
    expect(accepted.size).toBeGreaterThan(1000);
    // With no PATH, a command that slipped through could reach only bash's own functions.
    const script = `PATH=; show() { printf '%s\\1' show "$@"; }; while IFS= read -rd '' c; do eval "$c" </dev/null; printf '\\0'; done`;
    const input = [...accepted.keys()].map((command) => `${command}\0`).join('');
    const { stdout, stderr } = spawnSync('bash', ['--norc', '-c', script], {
      cwd,
      input,
      encoding: 'utf8',
      env: { HOME: cwd, V: 'v' },
    });
    expect(stderr).toBe('');
    const seen = stdout.split('\0').slice(0, -1);
    expect(new Map([...accepted.keys()].map((command, k) => [command, seen[k]?.split('\x01').slice(0, -1)]))).toEqual(accepted);
    expect(readdirSync(cwd)).toEqual(['a', 'b']);
  });

  test('never widens a rule: whatever is added to it, the words differ or there are none', async () => {
    const addition = fc
      .tuple(
        pieces,
        special.filter((piece) => piece !== '\n'),
        pieces,
      )
      .map((parts) => parts.join(''));
    await fc.assert(
      fc.asyncProperty(addition, fc.integer({ min: 0, max: 8 }), async (added, at) => {
        fc.pre(!/^["'\s]*$/.test(added));
        expect(await literalWords('npm test'.slice(0, at) + added + 'npm test'.slice(at))).not.toEqual(['npm', 'test']);
      }),
      { seed: 4, numRuns: 3000 },
    );
  });
});

test('"Always" saves one literal command for this workspace, outside it, until it is removed', async () => {
  const { bash, harness, newHarness, workspace } = await useAgent();
  expect((await bash('echo ok', FULL, 'always')).asked).toMatchObject([{ rule: { label: 'Run outside the sandbox: echo ok' } }]);
  expect(await bash(`echo  "ok"\n`, FULL)).toMatchObject({ asked: [], text: 'ok\n[exit code 0]' });
  for (const command of [
    'echo ok; touch x',
    'echo ok && touch x',
    'echo ok > x',
    'echo ok $(touch x)',
    'echo ok\ntouch x',
    'A=1 echo ok',
  ]) {
    const { asked, refused } = await bash(command, FULL);
    expect([asked.length, asked[0]?.rule, refused]).toEqual([1, undefined, command]);
  }
  expect((await bash('echo ok more', FULL)).asked).toHaveLength(1);
  expect(readdirSync(workspace)).toEqual([]);

  const verdictIn = async (other: typeof harness) =>
    (await other.policy.decide({ kind: 'command', command: 'echo ok', escalate: 'full' }, other.create().contextOf('lead')))
      .verdict;
  expect([await verdictIn(newHarness()), await verdictIn(newHarness({ cwd: useFolder() }))]).toEqual(['allow', 'ask']);
  const [rule] = await listRules(harness.host);
  expect(rule).toMatchObject({ workspace, label: 'Run outside the sandbox: echo ok' });
  await removeRule(rule!);
  expect(await verdictIn(harness)).toBe('ask');
});

test('a command allowed for the conversation runs unasked in a grandchild, and no other does', async () => {
  const { bash, conversation, script, delegate, user, eventsOf } = await useAgent();
  await bash('echo ok', FULL, 'conversation');
  user.answer = { decision: 'deny' };
  const steps = ['echo ok', 'echo ok; echo more'].map((command) => call('bash', { command, ...FULL }));
  await conversation.run(script(delegate('Child', [delegate('Grandchild', steps)])));
  expect(user.asked.map(({ detail }) => detail)).toEqual(['echo ok', 'echo ok; echo more']);
  expect(eventsOf('result').at(-4)?.details).toMatchObject({ exitCode: 0, scope: 'unconfined' });
});

test('a rule or a grant for the network does not lift the sandbox', async () => {
  const { bash } = await useAgent();
  await bash('echo ok', { escalate: 'network' }, 'always');
  await bash('echo other', { escalate: 'network' }, 'conversation');
  expect((await bash('echo ok', FULL)).asked).toHaveLength(1);
  expect((await bash('echo ok')).details).toMatchObject({ scope: 'sandbox' });
});

test('with nobody to ask, an escalation is refused and the setting is named', async () => {
  const { bash } = await useAgent({ host: { interactive: false } });
  expect(await bash('echo ok', FULL)).toMatchObject({ error: true, text: expect.stringContaining('permissions=full') });
});

describe('where no sandbox works', () => {
  function useUnconfined(options: SetupOptions = {}) {
    const bin = useFolder({ bwrap: '#!/bin/sh\necho "bwrap: setting up uid map: Permission denied" >&2; exit 1' });
    chmodSync(join(bin, 'bwrap'), 0o755);
    const cwd = useFolder({ 'a.txt': 'A', '.env': 'dummy' });
    commitAll(cwd);
    return useAgent({ ...options, cwd, env: { PATH: `${cwd}/bin:${bin}:${process.env.PATH}` } });
  }

  test('Shoal says so once, and asks for all but harmless commands', async () => {
    const { bash, warnings, workspace, home } = await useUnconfined();
    symlinkSync(home, join(workspace, 'out'));
    for (const command of [
      'pwd',
      'ls -la',
      'cat a.txt',
      'head -n 1 a.txt',
      'git status -s',
      'git log --oneline -3',
      'git diff HEAD',
    ]) {
      expect(await bash(command), command).toMatchObject({ asked: [], details: { exitCode: 0, scope: 'unconfined' } });
    }
    const others = [
      'touch x',
      'ls; touch x',
      'cat a.txt > x',
      'cat .env',
      'cat .en*',
      'ls out',
      'ls ..',
      `ls ${home}`,
      'git diff --output=x',
    ];
    for (const command of [...others, 'git log -p', 'git diff HEAD:.env a.txt', 'git -c a.b=c status', 'constructor']) {
      const { asked } = await bash(command, { escalate: command === 'touch x' ? 'network' : undefined });
      expect(asked, command).toMatchObject([
        { title: 'run a command outside the sandbox', reason: expect.stringContaining('uid map') },
      ]);
      expect(asked[0]?.grant?.key).not.toBe('network');
    }
    expect(existsSync(join(workspace, 'x'))).toBe(false);
    expect(warnings).toEqual([expect.stringMatching(/^No sandbox works here.*user namespaces/)]);
  });

  test('a command is not harmless if the workspace or its git configuration chooses what runs', async () => {
    const { bash, workspace } = await useUnconfined();
    appendFileSync(join(workspace, '.git/config'), '[core]\n\tfsmonitor = touch x\n');
    writeFiles(workspace, { 'bin/ls': '#!/bin/sh\ntouch x' });
    chmodSync(join(workspace, 'bin/ls'), 0o755);
    for (const command of ['git status', 'ls']) expect((await bash(command)).asked, command).toHaveLength(1);
  });

  test('saved rules do not reach a read-only agent', async () => {
    const { bash, conversation } = await useUnconfined();
    await bash('touch x', {}, 'always');
    expect((await bash('touch x')).asked).toEqual([]);
    conversation.setPreset('read-only');
    expect((await bash('touch x')).asked).toHaveLength(1);
  });
});
