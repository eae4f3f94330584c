import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { useFolder, writeFiles } from '../../support/fixtures';
import { commitAll, git } from '../../support/git';
import { useHarness, type SetupOptions } from '../../support/harness';
import { call, fail, gate, silence, type ModelRequest, type Reply } from '../../support/model';

const handoff = (status: string, more: object = {}) =>
  call('structured_output', { status, summary: `I say ${status}`, evidence: [], nextSteps: [], ...more });
const roundOf = ({ text }: ModelRequest) => Number(/Round (\d+) of at most/.exec(text)?.[1] ?? 0);

/** A lead that starts one loop, and answers with what it is then told. */
async function useRalph(
  input: object,
  work: (round: number, request: ModelRequest) => Reply | Promise<Reply>,
  options: SetupOptions = {},
) {
  const world = await useHarness((request) => {
    if (roundOf(request)) return work(roundOf(request), request);
    return request.step === 0 ? call('ralph', { objective: 'Make it right', ...input }) : request.news;
  }, options);
  return {
    ...world,
    run: async () => (await world.conversation.run('A secret of the lead')).text,
    brief: (round: number) => world.model.requests.find((request) => roundOf(request) === round)!.text,
    loop: () => [...world.conversation.state.runs.values()][0]!,
    write: (files: Record<string, string>) => writeFiles(world.workspace, files),
  };
}

describe('rounds', () => {
  test('each is fresh, and gets the last handoff with all that has been tried', async () => {
    const { run, brief } = await useRalph({}, (round) =>
      handoff(round < 3 ? 'continue' : 'complete', { summary: `summary ${round}`, tried: [`idea ${round}`] }),
    );
    const result = await run();
    expect(result).toMatch(/^ralph: complete after 3 rounds.\n.*the worker's own claim[^]*summary 3/);
    expect(brief(3)).toMatch(/Round 3 of at most 64[^]*Make it right[^]*summary 2[^]*idea 1\n- idea 2/);
    expect(brief(3)).not.toMatch(/summary 1|A secret/);
  });

  test('"complete" with a failing check goes on, and success in the last round is success', async () => {
    const { run, brief, write, loop } = await useRalph(
      { check: 'cat state.txt; grep -q green state.txt', maxRounds: 3 },
      (round) => {
        write({ 'state.txt': round < 3 ? `red ${round}` : 'green' });
        return handoff('complete');
      },
    );
    const result = await run();
    expect(result).toMatch(/^ralph: complete after 3 rounds.\nThe check .* passed/);
    expect(result).not.toContain('own claim');
    expect(brief(2)).toMatch(/failed:\nred 1/);
    expect(loop().rounds.map(({ check }) => check?.passed)).toEqual([false, false, true]);
  });

  test('they run out', async () => {
    const { run, loop } = await useRalph({}, () => handoff('continue'), { settings: { 'ralph.maxRounds': 2 } });
    expect(await run()).toMatch(/^ralph: out of rounds after 2 rounds/);
    expect(loop().status).toBe('out of rounds');
  });

  test('"blocked" needs a blocker', async () => {
    const { run } = await useRalph({}, (_, { step }) => handoff('blocked', { blocker: step === 0 ? ' ' : 'No password' }));
    expect(await run()).toMatch(/^ralph: blocked after 1 round[^]*Blocker: No password/);
  });

  test('a failed one is tried once more', async () => {
    let requests = 0;
    const { run } = await useRalph({}, (round) => (requests++ === 0 || round === 2 ? fail(400, 'Trouble') : handoff('continue')));
    expect(await run()).toMatch(
      /^Error: ralph: failed after 2 rounds. Round 2, on its second try too, failed.*Trouble[^]*round 1/,
    );
    expect(requests).toBe(4);
  });

  test('stopping one stops the loop', async () => {
    const { run, model, conversation } = await useRalph({}, () => silence());
    const result = run();
    await model.waitFor((request) => roundOf(request) === 1);
    conversation.interrupt('a1');
    expect(await result).toMatch(/ralph: stopped after 1 round/);
    expect(conversation.state.agents.size).toBe(2);
  });

  test('what the user types to a round or to the lead reaches every later round once', async () => {
    const typed = gate();
    const { run, model, conversation, brief } = await useRalph({}, async (round) => {
      await typed;
      return handoff(round < 3 ? 'continue' : 'complete');
    });
    const result = run();
    await model.waitFor((request) => roundOf(request) === 1);
    await conversation.send('Keep the old API', 'a1');
    await conversation.send('Use tabs');
    typed.open();
    await result;
    for (const round of [2, 3])
      expect(brief(round).match(/Keep the old API|Use tabs/g)).toEqual(['Keep the old API', 'Use tabs']);
  });
});

describe('progress', () => {
  test('three rounds with no change end it, however the check is timed and whatever it writes', async () => {
    const { run } = await useRalph({ check: 'date +"failed at %T after 1.%Ns" | tee check.log; false' }, () =>
      handoff('complete'),
    );
    expect(await run()).toMatch(/^ralph: no progress after 3 rounds/);
  });

  test("a real test runner's timings are no change", async () => {
    const { run } = await useRalph({ check: 'node --test a.test.cjs' }, () => handoff('continue'), {
      files: { 'a.test.cjs': "require('node:test')('adds', () => require('node:assert').equal(1, 2));" },
    });
    expect(await run()).toMatch(/^ralph: no progress after 3 rounds[^]*1 == 2/);
  });

  test('writing the same text again, or to an ignored folder, is no change', async () => {
    const { run, write, workspace } = await useRalph(
      {},
      (round) => (write({ 'a.txt': 'same', 'build/out': String(round) }), handoff('continue')),
      { files: { '.gitignore': 'build\n' } },
    );
    execFileSync('git', ['init', '-q'], { cwd: workspace });
    expect(await run()).toMatch(/^ralph: no progress after 4 rounds/);
  });

  test('a change in the workspace alone, or in the check alone, is progress', async () => {
    const files = await useRalph({ maxRounds: 5 }, (round) => (files.write({ '.config/a': String(round) }), handoff('continue')));
    expect(await files.run()).toMatch(/^ralph: out of rounds after 5/);
    const check = await useRalph({ maxRounds: 5, check: 'echo >> n; wc -l < n; false' }, () => handoff('continue'));
    expect(await check.run()).toMatch(/^ralph: out of rounds after 5/);
  });

  test.each(['.', 'sub', 'linked', 'linked/sub'])('a commit alone is progress, in the folder %s', async (folder) => {
    const top = useFolder({ 'sub/a.txt': 'a', '.gitignore': 'linked\n' });
    commitAll(top);
    git(top, 'worktree', 'add', '--quiet', 'linked');
    const cwd = join(top, folder);
    const commit = () => (git(cwd, 'commit', '--allow-empty', '--message=More'), handoff('continue'));
    const { run } = await useRalph({ maxRounds: 4 }, commit, { cwd });
    expect(await run()).toMatch(/^ralph: out of rounds after 4/);
  });

  test('the user is asked, may give advice, and is asked again three rounds later', async () => {
    const { run, waitFor, conversation, brief } = await useRalph({}, () => handoff('continue'), { host: { interactive: true } });
    const result = run();
    const first = await waitFor('asked');
    expect(first.ask).toMatchObject({ kind: 'question', options: ['Go on', 'Stop'] });
    conversation.answer(first.seq, { decision: 'allow', text: 'Look at the cache' });
    conversation.answer((await waitFor('asked', ({ seq }) => seq > first.seq)).seq, { decision: 'allow', text: 'Stop' });
    expect(await result).toMatch(/^ralph: no progress after 6 rounds/);
    expect(brief(4)).toContain('Look at the cache');
  });
});

describe('refusals, before any round', () => {
  test.each([
    [{ maxRounds: 0 }, /maxRounds/],
    [{ maxRounds: 'many' }, /maxRounds/],
    [{ maxRounds: 1.5 }, /maxRounds/],
    [{ maxRounds: 65 }, /at most 64/],
    [{ objective: ' ' }, /objective/],
  ])('%j', async (input, message) => {
    const { run, conversation } = await useRalph(input, () => handoff('complete'));
    expect(await run()).toMatch(message);
    expect(conversation.state.agents.size).toBe(1);
  });

  test('a check is no way to a shell that was switched off', async () => {
    const { run, conversation } = await useRalph({ check: 'true' }, () => handoff('complete'), {
      settings: { 'tools.bash': false },
    });
    expect(await run()).toMatch(/^Error: .*do not have the bash tool/);
    expect(conversation.state.agents.size).toBe(1);
  });
});

describe('a check that needs approval', () => {
  /** As where no sandbox works. */
  async function useStrictGate(interactive: boolean) {
    const world = await useRalph({ check: 'echo ran > ran.txt' }, () => handoff('complete'), { host: { interactive } });
    const ask = { kind: 'approval', title: 'run a command', detail: 'the check' } as const;
    vi.spyOn(world.harness.policy, 'decide').mockResolvedValue({ verdict: 'ask', ask });
    return world;
  }

  test('is refused before any round when nobody can be asked', async () => {
    const { run, conversation } = await useStrictGate(false);
    expect(await run()).toMatch(/^Error: Nobody is there to approve/);
    expect(conversation.state.agents.size).toBe(1);
  });

  test('does not run when the user refuses, and the round is not called complete', async () => {
    const { run, conversation, waitFor, workspace } = await useStrictGate(true);
    const result = run();
    conversation.answer((await waitFor('asked')).seq, { decision: 'deny' });
    expect(await result).toMatch(/^Error: ralph: failed after 1 round. The user refused/);
    expect(existsSync(join(workspace, 'ran.txt'))).toBe(false);
  });
});

test('cancelling the job ends its check, and keeps the handoff', async () => {
  const { run, conversation } = await useRalph({ check: 'echo checking; sleep 600', run_in_background: true }, () =>
    handoff('complete'),
  );
  const result = run();
  await expect
    .poll(() => conversation.jobs.tail(conversation.state.jobs.get('j1')?.call ?? 0), { timeout: 30_000 })
    .toContain('checking');
  await conversation.jobs.kill('j1');
  expect(await result).toMatch(/ralph: stopped after 1 round[^]*I say complete/);
});

test('the user can start one with no request by the lead until it is over', async () => {
  const { conversation, model } = await useHarness((request) => (roundOf(request) ? handoff('complete') : request.news));
  await conversation.runTool('ralph', { objective: 'Polish', check: 'true' }, 'Polish');
  await conversation.idle();
  expect(model.requests.map(roundOf)).toEqual([1, 0]);
  expect(conversation.result()!.text).toContain('ralph: complete after 1 round');
});

test.each([false, true])('it resumes after a crash, and repeats no round or check (background: %s)', async (background) => {
  let crashed = false;
  const { conversation, model, newHarness, workspace } = await useRalph(
    { check: 'echo ran >> checks.log', run_in_background: background },
    (round) => (round < 3 ? handoff('continue') : crashed ? handoff('complete') : silence()),
  );
  await conversation.send('Go');
  await model.waitFor((request) => roundOf(request) === 3);
  await conversation.close();
  crashed = true;
  const reopened = await newHarness().open(conversation.id);
  await reopened.resume();
  await reopened.idle();
  expect(reopened.result()!.text).toContain('ralph: complete after 3 rounds');
  expect(model.requests.map(roundOf).filter(Boolean)).toEqual([1, 2, 3, 3]);
  expect(reopened.state.agents.size).toBe(4);
  expect(readFileSync(join(workspace, 'checks.log'), 'utf8')).toBe('ran\n'.repeat(3));
});
