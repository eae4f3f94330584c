import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { runCli, startCli } from '../../support/cli';
import { useHarness, useWorld, type SetupOptions } from '../../support/harness';
import { call, fail, gate, silence, type Script } from '../../support/model';

const TITLE = { type: 'object', properties: { title: { type: 'string' } }, required: ['title'] };
const echo: Script = ({ tag }) => `said ${tag}`;

/** A lead that calls the workflow once, and answers with what it is then told. */
async function useWorkflow(script: string, child: Script = echo, { input, ...options }: SetupOptions & { input?: object } = {}) {
  const world = await useHarness(
    (request) => {
      if (request.tag !== 'lead') return child(request);
      return request.step === 0 ? call('workflow', { script, meta: { name: 'survey' }, ...input }) : request.news;
    },
    { ...options, settings: { 'tools.workflow': true, ...options.settings } },
  );
  const run = async () => (await world.conversation.run('Go')).text;
  return { ...world, run, state: world.conversation.state };
}

/** Takes over the clock that times a script, which ticks four times a second whenever the script runs. */
function useScriptClock(start: (tick: () => void, every: typeof setInterval) => ReturnType<typeof setInterval>) {
  const real = setInterval;
  const spy = vi
    .spyOn(globalThis, 'setInterval')
    .mockImplementation((tick, ms) => (ms === 250 ? start(tick, real) : real(tick, ms)));
  onTestFinished(() => spy.mockRestore());
}

const resultOf = async (...args: Parameters<typeof useWorkflow>) => (await useWorkflow(...args)).run();
const valueIn = (result: string) => JSON.parse(result.split('\n')[0]!);

test('is off by default', async () => {
  const { conversation, model } = await useHarness(() => 'Hello.');
  await conversation.run('Hi');
  expect(model.requests[0]!.tools).not.toContain('workflow');
  expect(model.requests[0]!.system).not.toContain('workflow');
});

describe('the script', () => {
  test('gets args, returns results in order, and reports phases and log lines', async () => {
    const last = gate();
    const { run, state } = await useWorkflow(
      `phase('Read'); log('files:', args.names);
       const read = await parallel(args.names.map((name) => () => agent('[[' + name + ']]', { label: name })));
       return { read, sum: await agent('[[sum]]', { phase: 'Merge' }) };`,
      async ({ tag, over }) => {
        if (tag === 'a') await last;
        else void over.then(last.open);
        return `said ${tag}`;
      },
      { input: { args: { names: ['a', 'b'] } } },
    );
    const result = await run();
    expect(valueIn(result)).toEqual({ read: ['said a', 'said b'], sum: 'said sum' });
    expect(result).toContain('[workflow survey: 3 of 3 agents done]');
    expect([...state.runs.values()]).toMatchObject([{ phases: ['Read', 'Merge'], logs: ['files: ["a","b"]'], status: 'done' }]);
    expect([...state.agents.values()].slice(1).map(({ label, phase }) => [label, phase])).toEqual([
      ['a', 'Read'],
      ['b', 'Read'],
      ['[[sum]]', 'Merge'],
    ]);
  });

  test('a pipeline has no barrier between stages', async () => {
    const secondStage = gate();
    const result = await resultOf(
      `return pipeline(['slow', 'fast'], (item) => agent('[[one:' + item + ']]'),
         async (previous, item, index) => [previous, await agent('[[two:' + item + ']]'), index]);`,
      async ({ tag }) => {
        if (tag === 'two:fast') secondStage.open();
        if (tag === 'one:slow') await secondStage;
        return tag;
      },
    );
    expect(valueIn(result)).toEqual([
      ['one:slow', 'two:slow', 0],
      ['one:fast', 'two:fast', 1],
    ]);
  });

  test('gets validated values, and a child is told what was wrong', async () => {
    const { run, model } = await useWorkflow(
      `return [await agent('[[doc]]', { schema: args }), await agent('[[count]]', { schema: { type: 'integer' } })]`,
      ({ tag, step }) => call('structured_output', tag === 'count' ? { value: 0 } : { title: step === 0 ? 7 : '标题' }),
      { input: { args: TITLE } },
    );
    expect(valueIn(await run())).toEqual([{ title: '标题' }, 0]);
    expect(model.from('doc')[1]!.news).toMatch(/title.*Expected "string"/);
  });

  test('a pattern that would match for ever is a miss', async () => {
    const { run, model } = await useWorkflow(
      `return agent('[[c]]', { schema: args })`,
      ({ step }) => call('structured_output', { value: step === 0 ? `${'a'.repeat(60)}!` : 'two words' }),
      { input: { args: { type: 'string', pattern: '^(\\w+\\s?)*$' } } },
    );
    expect(await run()).toMatch(/^two words\n/);
    expect(model.from('c')[1]!.news).toContain('takes too long');
  });

  test("a wrapped schema's references still lead to its definitions", async () => {
    const schema = { type: 'array', items: { $ref: '#/$defs/doc' }, $defs: { doc: TITLE } };
    const { run, model } = await useWorkflow(
      `return agent('[[c]]', { schema: args })`,
      () => call('structured_output', { value: [{ title: 'T' }] }),
      { input: { args: schema } },
    );
    expect(valueIn(await run())).toEqual([{ title: 'T' }]);
    expect(JSON.stringify(model.from('c')[0]!.body.tools)).toContain('"required":["value"],"$defs":{"doc"');
  });

  test('a failed child and a throwing stage give null, and the result lists each', async () => {
    const result = await resultOf(
      `return pipeline(['good', 'down', 'unfit'],
         (name) => agent('[[' + name + ']]', { label: name, schema: args }),
         (doc) => doc.title)`,
      ({ tag }) => (tag === 'down' ? fail(400, 'No such luck') : call('structured_output', tag === 'good' ? { title: 'T' } : {})),
      { input: { args: TITLE } },
    );
    expect(valueIn(result)).toEqual(['T', null, null]);
    expect(result).toMatch(/a2 \(down\) failed: .*No such luck/);
    expect(result).toMatch(/a3 \(unfit\) failed: /);
    expect(result).toMatch(/pipeline item 1 threw TypeError: .*\(line 3\)/);
  });

  test('has failed when no child succeeded, whatever it returns', async () => {
    const result = await resultOf(`await parallel([1, 2].map((n) => () => agent('[[c]]' + n))); return 'All fine'`, () =>
      fail(400, 'Nope'),
    );
    expect(result).toMatch(/^Error: No agent of the workflow succeeded/);
    expect(result).toMatch(/a1 \(.*\), a2 \(.*\): each failed/);
  });

  test('a long value does not push the failures out', async () => {
    const result = await resultOf(`await agent('[[ok]]'); await agent('[[bad]]'); return 'x'.repeat(2e6)`, ({ tag }) =>
      tag === 'ok' ? 'Yes' : fail(400, 'Nope'),
    );
    expect(result.length).toBeLessThan(61_000);
    expect(result).toMatch(/all 2000000 characters are in [^]*Nope/);
  });

  test('any JSON goes in as args and comes out unchanged', async () => {
    const args = [...fc.sample(fc.jsonValue({ stringUnit: 'binary' }), { seed: 5, numRuns: 100 }), '\0 \ud800 😀'];
    expect(valueIn(await resultOf('return args', echo, { input: { args } }))).toEqual(JSON.parse(JSON.stringify(args)));
  });

  test('may start with `export const meta`, which stays as it is in a prompt', async () => {
    expect(await resultOf(`// Survey\nexport const meta = { name: 'n' };\nreturn meta.name`)).toMatch(/^n\n/);
    expect(await resultOf('return `Explain\nexport const meta`')).toMatch(/^Explain\nexport const meta\n/);
  });

  test.each(['return args.files', 'return JSON.parse(args).files'])('%j gets args that were sent as text', async (script) => {
    expect(valueIn(await resultOf(script, echo, { input: { args: '{"files":["a"]}' } }))).toEqual(['a']);
  });

  test('that only prints loses no answer', async () => {
    const result = await resultOf(`const loop = {}; loop.loop = loop; console.info('Got', (await agent('[[c]]')).length, loop)`);
    expect(result).toMatch(/^The script returned nothing[^]*- Got 6 \(not JSON\)[^]*a1 .*"said c"/);
  });

  test('that waits for only some agents is told so', async () => {
    const result = await resultOf(`const all = [await agent('[[a]]')]; agent('[[b]]').then((b) => all.push(b)); return all`);
    expect(result).toMatch(/^\["said a"\][^]*without waiting for 1 agent/);
  });

  test('has a clock that follows its agents, and dates that work', async () => {
    const { run, eventsOf } = await useWorkflow(
      `await agent('[[c]]'); return [Date.now(), new Date(5).getTime(), new Date() instanceof Date, typeof Date()]`,
    );
    expect(valueIn(await run())).toEqual([eventsOf('ended')[0]!.at, 5, true, 'string']);
  });

  test('has nothing of the host', async () => {
    const result = await resultOf(`
      const global = agent.constructor('return this')();
      const names = ['process', 'require', 'fetch', 'setTimeout', 'std', 'os', 'WebAssembly'].filter((name) => name in global);
      return [names, await import('node:fs').then(() => 'loaded', () => 'refused')];`);
    expect(valueIn(result)).toEqual([[], 'refused']);
  });

  test('may work for more than 5 s in all, between pauses', async () => {
    let ticks = 0;
    useScriptClock((tick, every) => {
      for (let k = 0; k < 16; k++, ticks++) queueMicrotask(tick);
      return every(() => undefined, 1000);
    });
    expect(await resultOf(`for (const n of [1, 2, 3]) await agent('[[c]]' + n); return 'ok'`)).toMatch(/^ok\n/);
    expect(ticks).toBe(64);
  });

  test.each(['while (true) {}', 'for (;;) try { log("x"); await null } catch {}'])('%j is ended', async (script) => {
    useScriptClock((tick, every) => every(tick, 15));
    expect(await resultOf(script)).toMatch(/^Error: The script failed. It ran for 5 s without waiting/);
  });

  test.each([
    ['const a = 1;\nconst b = ;', /SyntaxError: .*\(line 2\)/],
    ['\n\nnull.x', /TypeError: .*\(line 3\)/],
    ['throw "plain"', /The script failed. plain/],
    ['const all = []; for (;;) try { all.push(new Uint8Array(1e7)) } catch {}', /more than 128 MB/],
    ['const f = () => f() + 1; f()', /stack/],
    ['JSON.parse("[".repeat(1e6))', /stack/],
    ['for (;;) agent("[[c]]")', /more than 1000 agents/],
    ['await new Promise(() => {})', /nothing will settle/],
    ['return { a: [() => 1] }', /not JSON: "0" is Function/],
    ['return { n: 0 / 0 }', /not JSON: "n" is NaN/],
    ['let a = []; for (let k = 0; k < 64; k++) a = [a]; return a', /result is nested over 64 levels/],
    ['return agent("x", { schema: { title: "x".repeat(2e5) } })', /schema is over 200000 characters.*\(line 1\)/],
    ['return new Map()', /not JSON: it is Map/],
    ['return { p: Promise.resolve() }', /"p" is Promise, so await it/],
    ['const a = {}; a.a = a; return a', /not JSON: circular/],
    ['return parallel([() => agent(7)])', /agent\(\) takes a prompt.*\(line 1\)/],
    ['return agent("x", { agentType: "y" })', /no option "agentType"/],
    ['\nreturn parallel([() => agent("x", { model: "gpt-0" })])', /no model "gpt-0".*\(line 2\)/],
    ['return agent("x", { agent: "nobody" })', /no agent "nobody"/],
    ['return pipeline([1])', /one function for each stage/],
    ['export const meta = {};\nexport default async function () {}', /\(line 2\). Write the body of an async function/],
    ['async function main() { return agent("x") }', /started no agent and returned nothing.*return await main/],
    ['(async () => { await agent("x") })()', /without waiting for 1 agent/],
    ['const all = []; [1, 2].forEach(async () => all.push(await agent("x"))); return all', /without waiting for 2 agents/],
    ['return agent("Merge " + parallel([]))', /promise was used as text.*\(line 1\)/],
    ['await phase("Read", () => agent("x")); return 1', /takes only a title/],
  ])('%j is a clear error', async (script, message) => {
    const { run, state } = await useWorkflow(script);
    const result = await run();
    expect(result).toMatch(/^Error: The script failed/);
    expect(result).toMatch(message);
    expect([...state.runs.values()][0]!.status).toBe('failed');
    expect(state.agents.size).toBe(1);
  });
});

describe('its children', () => {
  test('obey maxDepth', async () => {
    const inner = call('workflow', { script: 'return agent("[[deep]]")', meta: { name: 'inner' } });
    const result = await resultOf(`return agent('[[c]]')`, ({ step, news }) => (step === 0 ? inner : news), {
      settings: { maxDepth: 1 },
    });
    expect(result).toContain('cannot go deeper than maxDepth');
  });

  test('count against the limit on agents, and go on when the user allows', async () => {
    const { run, waitFor, conversation, state } = await useWorkflow(
      `return (await parallel([1, 2, 3, 4, 5].map((n) => () => agent('[[c]]' + n)))).length`,
      echo,
      { settings: { 'limits.agents': 3 }, host: { interactive: true } },
    );
    const result = run();
    const asked = await waitFor('asked');
    expect(state.agents.size).toBe(4);
    conversation.answer(asked.seq, { decision: 'allow' });
    expect(valueIn(await result)).toBe(5);
  });

  test('are stopped when the script ends without them, and a start that waits at a limit is dropped', async () => {
    const { run, state, waitFor, model } = await useWorkflow(
      `const started = ['slow', 'fast'].map((name) => agent('[[' + name + ']]'));
       await agent('[[first]]');
       return Promise.race([...started, agent('[[never]]')]);`,
      async ({ tag }) => {
        if (tag === 'first') await Promise.all([model.waitFor('slow'), model.waitFor('fast')]);
        if (tag === 'fast') await waitFor('asked');
        return tag === 'slow' ? silence() : tag;
      },
      { settings: { 'limits.agents': 3 }, host: { interactive: true } },
    );
    expect(await run()).toMatch(/^fast\n[^]*a1 .* was stopped by lead/);
    expect([state.agents.size, state.requests.size]).toEqual([4, 0]);
  });

  test('have no more rights than their parent', async () => {
    const write = call('write', { file_path: 'a.txt', content: 'A' });
    const result = await resultOf(`return agent('[[c]]')`, ({ step, news }) => (step === 0 ? write : news), {
      settings: { permissions: 'read-only' },
    });
    expect(result).toMatch(/read-only[^]*no files changed.*refused: write/);
  });

  test('in worktrees are merged, and a conflict is listed', async () => {
    const edits: Record<string, object> = {
      top: { old_string: 'one', new_string: 'ONE' },
      bottom: { old_string: 'five', new_string: 'FIVE' },
      clash: { old_string: 'one', new_string: 'uno' },
    };
    const { run, workspace, model, waitFor } = await useWorkflow(
      `return pipeline(['top', 'bottom', 'clash'], (name) => agent('[[' + name + ']]', { label: name, isolation: 'worktree' }))`,
      async ({ tag, step }) => {
        if (step === 0) return call('read', { file_path: 'a.txt' });
        if (step === 1) return call('edit', { file_path: 'a.txt', ...edits[tag] });
        await (tag === 'clash' ? waitFor('ended', ({ text }) => text === 'top') : model.waitFor('clash'));
        return tag;
      },
      { files: { 'a.txt': 'one\ntwo\nthree\nfour\nfive\n' } },
    );
    execFileSync('git', ['init', '-q'], { cwd: workspace });
    expect(await run()).toMatch(/Not merged:\n- a\d \(clash\): [^]*a\.txt/);
    expect(readFileSync(join(workspace, 'a.txt'), 'utf8')).toBe('ONE\ntwo\nthree\nfour\nFIVE\n');
  });

  test('one that the user stops gives null, and the rest go on', async () => {
    const { run, model, conversation } = await useWorkflow(
      `return parallel([() => agent('[[a]]'), () => agent('[[b]]')])`,
      (r) => (r.tag === 'a' ? silence() : 'B'),
    );
    const result = run();
    await model.waitFor('a');
    conversation.stop('a1');
    expect(valueIn(await result)).toEqual([null, 'B']);
    expect(await result).toContain('was stopped by the user');
  });
});

describe('as a job', () => {
  const script = `return parallel([() => agent('[[quick]]', { label: 'Quick' }), () => agent('[[slow]]', { label: 'Slow' })])`;
  const background = { input: { run_in_background: true } };

  test('answers at once, and a notice brings its value', async () => {
    const { run, model } = await useWorkflow(script, echo, background);
    expect(await run()).toContain('["said quick","said slow"]');
    expect(model.from('lead')[1]!.results).toEqual(['started background job j1']);
  });

  test('keeps what finished when it is cancelled', async () => {
    const world = await useWorkflow(script, ({ tag }) => (tag === 'slow' ? silence() : 'Found it'), background);
    const result = world.run();
    await Promise.all([world.waitFor('ended', ({ agent }) => agent === 'a1'), world.model.waitFor('slow')]);
    await world.conversation.jobs.kill('j1');
    expect(await result).toMatch(/a1 \(Quick\): "Found it"[^]*a2 \(Slow\) was stopped by the user/);
    expect([...world.state.runs.values()][0]!.status).toBe('stopped');
  });
});

describe('after a crash', () => {
  async function restart({ conversation, newHarness, model }: Awaited<ReturnType<typeof useWorkflow>>, then: () => void) {
    await conversation.close();
    const before = model.requests.length;
    then();
    const reopened = await newHarness().open(conversation.id);
    await reopened.resume();
    await reopened.idle();
    return { result: reopened.result()!.text, requests: model.requests.slice(before).filter(({ tag }) => tag !== 'lead') };
  }

  test.each([false, true])('only the failed and the half-done call make requests (background: %s)', async (background) => {
    let crashed = false;
    const world = await useWorkflow(
      `return parallel(Array.from({ length: 20 }, (_, n) => () => agent('[[c:' + Math.min(n + 1, 19) + ']]')))`,
      ({ tag, step }) => {
        if (tag === 'c:4' && !crashed) return fail(400, 'Passing trouble');
        if (tag === 'c:9') return step === 0 ? call('read', { file_path: 'a.txt' }) : crashed ? tag : silence();
        return tag;
      },
      { files: { 'a.txt': 'half done' }, input: { run_in_background: background } },
    );
    await world.conversation.send('Go');
    await world.model.waitFor(({ tag, step }) => tag === 'c:9' && step === 1);
    await expect.poll(() => world.eventsOf('ended').length, { timeout: 30_000 }).toBe(19);

    const { result, requests } = await restart(world, () => (crashed = true));
    expect(requests.map(({ tag }) => tag).sort()).toEqual(['c:4', 'c:9']);
    expect(requests.find(({ tag }) => tag === 'c:9')!.allResults[0]).toContain('half done');
    expect(result).toContain(JSON.stringify(Array.from({ length: 20 }, (_, n) => `c:${Math.min(n + 1, 19)}`)));
    expect(result).toContain('20 of 20 agents done');
  });

  test('the command line goes on after a kill, and after a stop at the limit on agents', async () => {
    let killed = false;
    const script = `await agent('[[first]]'); await agent('[[cut]]'); return parallel([1, 2, 3].map((n) => () => agent('[[c:' + n + ']]')))`;
    const world = await useWorld(({ tag, step, news }) => {
      if (tag === 'lead') return step === 0 ? call('workflow', { script, meta: { name: 'survey' } }) : news;
      return tag === 'cut' && !killed ? silence() : tag;
    });
    const run = ['run', '--set', 'tools.workflow=true', '--set', 'limits.agents=3'];
    const { child, ended } = startCli([...run, 'Go'], world);
    await world.model.waitFor('cut');
    killed = child.kill('SIGKILL');
    await ended;
    expect(await runCli([...run, '--continue'], world)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('limits.agents'),
    });
    expect((await runCli([...run, '--continue'], world)).stdout).toMatch(/^\["c:1","c:2","c:3"\][^]*5 of 5 agents done/);
    expect(world.model.from('first')).toHaveLength(1);
  });

  test.each(fc.sample(fc.shuffledSubarray([0, 1, 2, 3, 4], { minLength: 5 }), { seed: 3, numRuns: 4 }))(
    'prompts that depend on chance, on the clock and on the order %i %i %i %i %i of finishing are matched',
    async (...order) => {
      let crashed = false;
      const world = await useWorkflow(
        `const seen = [];
         await pipeline([0, 1, 2, 3, 4], (n) => agent('[[c:' + n + ']]'), (text) => seen.push(text + Math.random() + Date.now() + new Date().toISOString()));
         return agent('[[last]]' + await agent('[[merge]]' + seen.join()));`,
        async ({ tag }) => {
          if (tag === 'last') return crashed ? 'The end' : silence();
          const earlier = order[order.indexOf(Number(tag.slice(2))) - 1];
          if (earlier !== undefined) await world.waitFor('ended', ({ text }) => text === `c:${earlier}`);
          return tag;
        },
      );
      await world.conversation.send('Go');
      await world.model.waitFor('last');
      const { result, requests } = await restart(world, () => (crashed = true));
      expect(requests.map(({ tag }) => tag)).toEqual(['last']);
      expect(result).toMatch(/^The end/);
    },
  );
});
