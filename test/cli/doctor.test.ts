import { expect, test } from 'vitest';
import { runCli } from '../support/cli';
import { useWorld } from '../support/harness';
import { call, usage, type Script } from '../support/model';

const obedient: Script = ({ text, step, results }) => {
  if (text.includes('Count from')) return Array.from({ length: 40 }, (_, n) => n + 1).join(', ');
  if (text.includes('lookup tool')) return step === 0 ? call('lookup', { colour: 'teal' }) : `It is ${results[0]}.`;
  if (!text.includes('exactly two subagents') || step > 0) return '51 and 76';
  return ['17 * 3', '19 * 4'].map((prompt) => call('subagent', { description: prompt, prompt }));
};

test('a sound server passes every check, and no conversation is left behind', async () => {
  const world = await useWorld(obedient);
  const { code, stdout } = await runCli(['doctor'], world);
  expect(stdout).toMatch(/ok +streaming.*\nok +tool calls.*\nok +fan-out.*\nok +caching +\d+%/);
  expect(code).toBe(0);
  expect((await runCli(['run', '--continue'], world)).stderr).toContain('no conversation');
});

test('no caching is a warning', async () => {
  const world = await useWorld(async (request) => [await obedient(request), usage({ cached: 0 })].flat());
  expect(await runCli(['doctor'], world)).toMatchObject({ code: 0, stdout: expect.stringMatching(/warn +caching/) });
});

test.each([
  ['a wrong key', { SHOAL_API_KEY: 'sk-wrong' }, /FAIL +streaming .*refused the key/],
  ['a model that calls no tool', {}, /FAIL +tool calls .*called no tool.*\n- +fan-out +not tried/],
])('%s fails', async (_name, env, message) => {
  const world = await useWorld(() => 'One, two.', { env });
  expect(await runCli(['doctor'], world)).toMatchObject({ code: 1, stdout: expect.stringMatching(message) });
});
