import { execSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { type ShoalUpdate, startShoal } from '../../src/sdk';
import { writeFiles } from '../support/folders';
import { useHarness, useWorld, type SetupOptions } from '../support/harness';
import { byTag, call, cut, fail, silence } from '../support/model';

const delegate = (tag: string, agent?: string) =>
  call('subagent', { description: tag, prompt: `[[${tag}]] Work.`, agent, run_in_background: false });

async function runSecond(table: Parameters<typeof byTag>[0], options: SetupOptions = {}, answer = '') {
  const world = await useHarness(byTag(table), options);
  const { conversation } = world;
  conversation.subscribe(
    (event) =>
      event.type === 'asked' &&
      conversation.answer(event.seq, { decision: answer ? 'allow' : 'deny', text: answer || 'Not today' }),
  );
  await conversation.start({ label: 'Second', agent: 'shoal', prompt: '[[second]] Work.' });
  await conversation.idle();
  return { ...world, ended: conversation.result('a1')! };
}

describe('a second Shoal', () => {
  test('cannot go deeper than the first allows, whatever its own settings say', async () => {
    const { ended, model } = await runSecond(
      {
        second: [delegate('third', 'shoal'), ({ results }) => results[0]!],
        third: [delegate('fourth'), ({ results }) => results[0]!],
      },
      { settings: { maxDepth: 2, 'backends.shoal.settings': { maxDepth: 9 } } },
    );
    expect(ended.text).toContain('cannot go deeper than maxDepth, which is 2');
    expect(model.from('fourth')).toEqual([]);
  });

  test('has its own settings and history, but no more rights', async () => {
    const own = { permissions: 'full', 'tools.workflow': true };
    const { model, harness } = await runSecond(
      { second: ['Done.'] },
      { settings: { permissions: 'read-only', 'backends.shoal.settings': own } },
    );
    expect(model.requests[0]!.tools).toContain('workflow');
    expect(model.requests[0]!.text).toContain('Rights: read-only');
    expect(await harness.list()).toHaveLength(1);
  });

  test.each([undefined, 'worktree'])("keeps the first's data secret, with the isolation %s", async (isolation) => {
    const read = () => call('bash', { command: `cat a.txt ${world.dataDir}/private`, description: 'Read' });
    const world = await useHarness(byTag({ second: [read, ({ results }) => results[0]!] }), { files: { 'a.txt': 'Kelp' } });
    writeFiles(world.dataDir, { private: 'Pearls' });
    execSync('git init -q && git add . && git -c user.name=Test -c user.email=test@example.com commit -qm Start', {
      cwd: world.workspace,
      env: world.env,
    });
    await world.conversation.start({ label: 'Second', agent: 'shoal', prompt: '[[second]] Work.', isolation });
    await world.conversation.idle();
    expect(world.conversation.result('a1')!.text).toContain('Kelp');
    expect(world.conversation.result('a1')!.text).not.toContain('Pearls');
  });

  test("shows and counts its own subagents' work", async () => {
    const { ended, eventsOf, conversation, model } = await runSecond({
      second: [delegate('helper'), 'Done.'],
      helper: [call('write', { file_path: 'a.txt', content: 'A\n' }), 'Written.'],
    });
    expect(ended).toMatchObject({ text: 'Done.', evidence: { files: ['a.txt'] } });
    expect(eventsOf('output').flatMap(({ call }) => call?.name ?? [])).toEqual(['subagent', 'helper › write']);
    expect(conversation.state.spent).toMatchObject({ input: model.usage.input, output: model.usage.output });
  });

  test('uses a key that is saved in the editor', async () => {
    const host = { secret: () => Promise.resolve('saved-key') };
    const { ended } = await runSecond(
      { second: ['Done.'] },
      { host, env: { SHOAL_API_KEY: '' }, model: { apiKey: 'saved-key' } },
    );
    expect(ended).toMatchObject({ outcome: 'done' });
  });

  test('fails at once with a wrong key of its own', async () => {
    const { ended } = await runSecond({ second: ['Done.'] }, { settings: { 'backends.shoal.env': { SHOAL_API_KEY: 'wrong' } } });
    expect(ended).toMatchObject({ outcome: 'failed', error: expect.stringContaining('SHOAL_API_KEY') });
  });

  test('asks the user questions, and hears why something is refused', async () => {
    const options = { host: { interactive: true } };
    const question = { question: 'A or B?', options: ['A', 'B'] };
    const asking = await runSecond({ second: [call('ask_user', question), ({ results }) => results[0]!] }, options, 'Neither');
    expect(asking.eventsOf('asked')).toMatchObject([{ agent: 'a1', ask: question }]);
    expect(asking.ended.text).toContain('Neither');
    const command = call('bash', { command: 'touch x', description: 'Touch', escalate: 'full' });
    expect((await runSecond({ second: [command, ({ results }) => results[0]!] }, options)).ended.text).toContain('Not today');
  });

  test('does not repeat the text of a reply that was tried again', async () => {
    let tries = 0;
    const { ended } = await runSecond({ second: () => (tries++ === 0 ? ['The whole', cut()] : 'The whole answer.') });
    expect(ended.text).toBe('The whole answer.');
  });
});

describe('startShoal', () => {
  test('drives a Shoal in another process, and takes its conversation up again', async () => {
    const {
      workspace: cwd,
      env,
      model,
    } = await useWorld(
      byTag({
        lead: [call('write', { file_path: 'a.txt', content: 'A' }), 'Written.'],
        wait: [silence()],
        bad: [fail(400, 'No good')],
        again: ['Yes.'],
      }),
    );
    const updates: ShoalUpdate[] = [];
    const first = await startShoal({ cwd, env, onUpdate: (update) => updates.push(update) });
    onTestFinished(() => first.close());
    expect(await first.run('Write a.txt')).toEqual({ outcome: 'done', text: 'Written.' });
    expect(readFileSync(join(cwd, 'a.txt'), 'utf8')).toBe('A');
    expect(new Set(updates.map(({ type }) => type))).toEqual(new Set(['call', 'result', 'usage', 'text']));

    const waiting = first.run('[[wait]]');
    await model.waitFor('wait');
    await first.stop();
    expect(await waiting).toMatchObject({ outcome: 'stopped' });
    expect(await first.run('[[bad]]')).toMatchObject({ outcome: 'failed', error: expect.stringContaining('No good') });
    await first.close();
    await expect(first.run('Hello?')).rejects.toThrow('Shoal');

    const second = await startShoal({ cwd, env, resume: first.id });
    onTestFinished(() => second.close());
    expect(await second.run('[[again]]')).toMatchObject({ text: 'Yes.' });
    expect(model.from('again')[0]!.text).toContain('Written.');
  });

  test('names a wrong setting', async () => {
    const { workspace: cwd, env } = await useWorld(() => '');
    await expect(startShoal({ cwd, env, settings: { maxDepht: 1 } })).rejects.toThrow('Unknown setting maxDepht');
  });
});
