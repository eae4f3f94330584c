import fc from 'fast-check';
import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import manifest from '../../package.json';
import { parseSettings } from '../../src/protocol/settings';
import { resolveSettings } from '../../src/vscode/settings/resolve';

test('package.json is in step with the schema', () => {
  const { status, stderr } = spawnSync(process.execPath, ['scripts/settings.mjs', '--check'], { encoding: 'utf8' });
  expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
});

test('VS Code keeps settings that name a URL or a program out of workspaces', () => {
  const properties: Record<string, { scope: string }> = manifest.contributes.configuration.properties;
  for (const key of ['models', 'plugins', 'acpAgents', 'backends.codex'])
    expect(properties[`shoal.${key}`]?.scope, key).toBe('application');
});

describe('a workspace', () => {
  test('lowers limits and switches tools', () => {
    const { settings, ignored } = resolveSettings(
      {},
      { limits: { cost: 1 }, maxDepth: 0, tools: { bash: false, workflow: true } },
    );
    expect(settings).toMatchObject({ limits: { cost: 1 }, maxDepth: 0, tools: { bash: false, workflow: true } });
    expect(ignored).toEqual([]);
  });

  test.each(['read-only', 'readonly'])('narrows the permissions with %s', (permissions) => {
    expect(resolveSettings({ permissions: 'full' }, { permissions }).settings.permissions).toBe('read-only');
  });

  test('is told what it cannot set', () => {
    const user = { limits: { cost: 2 }, tools: { bash: false } };
    const { settings, ignored } = resolveSettings(user, { limits: { cost: 3 }, tools: { bash: true }, permissions: 'full' });
    expect(settings).toEqual(parseSettings(user));
    expect(ignored).toEqual(['limits.cost', 'tools.bash', 'permissions']);
  });

  test('never widens anything, whatever it holds', () => {
    const names = [
      'permissions',
      'plugins',
      'models',
      'acpAgents',
      'backends',
      'limits',
      'tools',
      'maxDepth',
      'subagent',
      'cost',
    ];
    const key = fc.constantFrom(...names, 'bash', 'codex', 'command', 'model', 'tools.bash', 'limits.cost', '__proto__');
    const leaf = fc.constantFrom<unknown>('full', '/program', true, false, 0, 1e6, null, [], { command: 'x' }, { model: 'x' });
    const values = fc.dictionary(key, fc.oneof(leaf, fc.dictionary(key, leaf)));
    const user = { permissions: 'read-only', tools: { bash: false } };
    const { permissions, plugins, models, acpAgents, backends } = parseSettings(user);
    fc.assert(
      fc.property(values, (workspace) => {
        const { settings } = resolveSettings(user, workspace);
        const own = [settings.permissions, settings.plugins, settings.models, settings.acpAgents, settings.backends];
        expect(own).toEqual([permissions, plugins, models, acpAgents, backends]);
        expect(settings.tools.bash).toBe(false);
        expect(settings.limits.cost).toBeLessThanOrEqual(5);
        expect(settings.maxDepth).toBeLessThanOrEqual(3);
      }),
      { seed: 1, numRuns: 1000 },
    );
  });
});

describe('a wrong user setting', () => {
  test.each([
    [{ permissions: 'readonly' }, /Setting permissions/],
    [{ permission: 'read-only' }, /Unknown setting permission\b/],
    [{ permissions: 'full', limits: { cots: 1 } }, /Unknown setting limits.cots/],
    [{ tools: 'none' }, /Setting tools/],
  ])('%j is named, and leaves agents read-only', (user, message) => {
    const { settings, wrong } = resolveSettings(user, {});
    expect(wrong).toEqual([expect.stringMatching(message)]);
    expect(settings.permissions).toBe('read-only');
  });

  test('switches off what it was about, and spares its neighbours', () => {
    const models = { good: { model: 'a', preset: 'deepseek' }, bad: { baseUrl: 7 } };
    const { settings } = resolveSettings(
      { tools: { bash: 'false' }, maxDepth: '0', limits: { cost: 1, agents: -1 }, models },
      {},
    );
    expect(settings).toMatchObject({ tools: { bash: false }, maxDepth: 0, limits: { cost: 1 } });
    expect(Object.keys(settings.models)).toEqual(['good']);
  });
});

test('docs/settings.md lists every setting', () => {
  const page = readFileSync('docs/settings.md', 'utf8');
  for (const key of Object.keys(manifest.contributes.configuration.properties))
    expect(page).toContain(`| \`${key.replace('shoal.', '').replace(/^(tools|backends)\..*/, '$1.<name>')}\``);
});
