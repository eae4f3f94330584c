import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { startCli } from '../support/cli';
import { useWorld } from '../support/harness';
import { call } from '../support/model';
import { uniqueSleep, useAgent, useTimers } from './support';

const SLOW = { timeout: 20_000 };

test('a failing command is a normal result, with both outputs in order', async () => {
  const { bash } = await useAgent();
  const result = await bash(
    'echo one; echo two >&2; echo three > /dev/stderr; printf "\\033[31m四\\033[0m\\n10%%\\r100%%\\r\\n"; cat; exit 3',
  );
  expect(result.text).toBe('one\ntwo\nthree\n四\n100%\n[exit code 3]');
  expect(result).toMatchObject({ error: false, asked: [], details: { kind: 'command', exitCode: 3, scope: 'sandbox' } });
  expect((await bash('if then')).text).toMatch(/syntax error[^]*\[exit code 2\]$/);
  expect((await bash(' ')).text).toContain('Give a command');
});

test('output streams while the command runs', async () => {
  const { conversation, script, waitFor } = await useAgent();
  let live = '';
  conversation.subscribe((event) => void (event.type === 'tool-output' && (live += event.text)));
  await conversation.send(script(call('bash', { command: 'echo early; sleep 300' })));
  await expect.poll(() => live, SLOW).toBe('early\n');
  conversation.interrupt();
  expect(await waitFor('result')).toMatchObject({
    error: true,
    text: 'Error: Stopped by the user.\nearly',
    details: { exitCode: null },
  });
});

test('200 MB of output keeps its head and tail, and the whole can be read', async () => {
  const { bash, use } = await useAgent();
  const { text, details } = await bash('echo first; yes 0123456789012345678 | head -c 200000000; echo last');
  expect(text).toMatch(
    /^first\n(\d{19}\n)+\[… cut; all 200000011 bytes of output are in .*\]\n(\d{19}\n)+last\n\[exit code 0\]$/,
  );
  expect(text.length).toBeLessThan(17_000);
  const file = details?.kind === 'command' ? details.outputFile! : '';
  expect(statSync(file).size).toBe(200_000_011);
  expect(await use('read', { file_path: file, limit: 1 })).toMatchObject({ asked: [], text: expect.stringContaining('first') });
  expect((await bash(`tail -n 1 ${file}`)).text).toBe('last\n[exit code 0]');
}, 120_000);

test('the file stops at 512 MB, and the command goes on to its end', async () => {
  const { bash } = await useAgent();
  const { text, details } = await bash('yes 0123456789012345678 | head -c 550000000; echo last');
  expect(text).toMatch(/550000005 bytes of output; the first 512 MB are in [^]*last\n\[exit code 0\]$/);
  expect(statSync(details?.kind === 'command' ? details.outputFile! : '').size / 2 ** 20).toBeCloseTo(512, 0);
}, 120_000);

test('model keys are not in the environment, whatever their variable is called', async () => {
  const { bash, model } = await useAgent({
    env: { OPENAI_API_KEY: 'dummy-openai', WORK: 'dummy-work', COLOUR: 'blue' },
    settings: { permissions: 'full', models: { work: { model: 'm', baseUrl: 'http://127.0.0.1:1', keyVariable: 'WORK' } } },
  });
  const { text } = await bash('env');
  expect(text).toContain('COLOUR=blue');
  for (const key of [model.apiKey, 'dummy-openai', 'dummy-work']) expect(text).not.toContain(key);
});

test('a background job streams to job_output, and a notice brings its end', async () => {
  const { bash, use, waitFor, workspace } = await useAgent();
  const started = await bash('echo ready; until [ -e go ]; do sleep 0.05; done; echo bye | tee done', {
    run_in_background: true,
  });
  expect(started.text).toBe('started background job j1');
  await expect.poll(async () => (await use('job_output', { job_id: 'j1' })).text, SLOW).toBe('ready\n[status: running]');
  await bash('touch go');
  expect(await waitFor('job-end')).toMatchObject({ status: 'done', text: 'bye\n\n[exit code 0]' });
  expect(readFileSync(`${workspace}/done`, 'utf8')).toBe('bye\n');
});

test('a command that the user moves to the background loses its timeout', async () => {
  const { conversation, script, waitFor, workspace } = await useAgent();
  const expire = useTimers();
  await conversation.send(script(call('bash', { command: 'until [ -e go ]; do sleep 0.05; done; echo late' })));
  conversation.jobs.move((await waitFor('begin')).call);
  await expire(120);
  writeFileSync(`${workspace}/go`, '');
  expect(await waitFor('job-end')).toMatchObject({ status: 'done', text: expect.stringContaining('late') });
});

describe.each(['workspace', 'full'])('no process is left under %s', (permissions) => {
  function brood() {
    const { command: sleep, count } = uniqueSleep();
    return { command: `echo up; ${sleep} & (setsid ${sleep} &); (trap '' TERM; ${sleep}) & wait`, sleep, count };
  }

  test('after a timeout, or when the command ends and leaves something running', async () => {
    const { bash } = await useAgent({ settings: { permissions } });
    const { command, sleep, count } = brood();
    const expire = useTimers();
    const running = bash(command, { timeoutMs: 50_000 });
    await expect.poll(count, SLOW).toBe(3);
    await expire(50);
    expect(await running).toMatchObject({
      error: true,
      text: expect.stringMatching(/^Error: Timed out after 50 s\.\nup/),
    });
    expect(count()).toBe(0);
    expect((await bash(`${sleep} & echo left`)).text).toBe('left\n[exit code 0]');
    await expect.poll(count).toBe(0);
  });

  test("after a stop reaches a grandchild's command", async () => {
    const { conversation, script, delegate } = await useAgent({ settings: { permissions } });
    const { command, count } = brood();
    await conversation.send(script(delegate('Child', [delegate('Grandchild', [call('bash', { command })])])));
    await expect.poll(count, SLOW).toBe(3);
    conversation.stop(conversation.lead.children[0]);
    await expect.poll(count, SLOW).toBe(0);
  });

  test('after the conversation is closed with a job running', async () => {
    const { bash, harness } = await useAgent({ settings: { permissions } });
    const { command, count } = brood();
    await bash(command, { run_in_background: true });
    await expect.poll(count, SLOW).toBe(3);
    await harness.dispose();
    expect(count()).toBe(0);
  });

  test('after the host is killed with SIGKILL', async () => {
    const { command, count } = brood();
    const { child } = startCli(
      ['run', '--set', `permissions=${permissions}`, 'Go'],
      await useWorld(() => call('bash', { command })),
    );
    await expect.poll(count, SLOW).toBe(3);
    child.kill('SIGKILL');
    await expect.poll(count, SLOW).toBe(0);
  });
});
