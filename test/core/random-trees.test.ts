// Random trees that compact and run workflows, with the user's messages, forks, interrupts and stops, and with kills, at random points.
import { statSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate as tick, setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { defineTool, type Plugin } from '../../src/sdk';
import { useModel } from '../support/fixtures';
import { useHarness } from '../support/harness';
import { call, type ModelRequest, type Part, think } from '../support/model';
import { checkLog } from './log-invariants';
import { CONTROL, occurrences, random } from './support';

const SEEDS = Number(process.env.SHOAL_TEST_SEEDS ?? 25);

/** Fills the window in a few steps, so that agents compact while their children end. */
const PADDING = 'and so on '.repeat(700);
const WINDOW = 8000;
const WORKFLOW = {
  meta: { name: 'Pair' },
  script: `return parallel([() => agent('Work.', { schema: { type: 'string' } }), () => agent('Work.')]);`,
};

const speaker = ({ text }: ModelRequest) => [...text.matchAll(/You are (?:subagent )?(a\d+),/g)].at(-1)?.[1] ?? 'lead';

function script(seed: number) {
  let tokens = 0;
  let children = 0;
  const made = new Map<string, number>();
  return async (request: ModelRequest): Promise<Part[]> => {
    if (request.tools.length === 0) return sleep(15, ['Notes.']);
    const who = speaker(request);
    const steps = made.get(who) ?? 0;
    made.set(who, steps + 1);
    const pick = random(`${seed}/${who}/${steps}`);
    await sleep(pick(6));
    const mine = [...request.allResults.join('\n').matchAll(/started subagent (a\d+)/g)].map((match) => match[1]);
    const jobs = [...request.allResults.join('\n').matchAll(/subagent job (j\d+)/g)].map((match) => match[1]);
    const start = (tool: string, run_in_background: boolean) => () =>
      children++ < 14 ? call(tool, { description: 'Child', prompt: 'Work.', run_in_background }) : call('job_list');
    const moves = [
      start('subagent', true),
      start('subagent', true),
      start('subagent', false),
      start('subagent_fork', false),
      start('subagent_fork', true),
      () => ((children += 2) < 14 ? call('workflow', { ...WORKFLOW, run_in_background: pick(2) === 0 }) : call('job_list')),
      () => call('effect', { token: `effect-${tokens++}` }),
      () => call('send_message', { agent_id: mine[pick(mine.length || 1)] ?? 'parent', message: `note-${tokens++}.` }),
      () => call('interrupt_agent', { agent_id: mine[pick(mine.length || 1)] ?? 'nobody' }),
      () => call(pick(2) ? 'job_output' : 'job_kill', { job_id: jobs[pick(jobs.length || 1)] ?? 'none', wait: true }),
    ];
    const calls = steps > 6 || tokens > 40 ? 0 : who === 'lead' && steps === 0 ? 4 : pick(3);
    if (calls) return [think('Hm.'), PADDING, ...Array.from({ length: calls }, () => moves[pick(moves.length)]!())];
    const answer = `answer-${who}-${tokens++}.`;
    const gives = request.tools.includes('structured_output') && pick(3) > 0;
    return [think('Hm.'), gives ? call('structured_output', { value: answer }) : answer];
  };
}

test.each(Array.from({ length: SEEDS }, (_, seed) => seed))('seed %i loses, doubles and misroutes nothing', async (seed) => {
  const pick = random(`user/${seed}`);
  const effects: string[] = [];
  /** A kill can cut the log anywhere after the last thing that the outside world has seen. */
  let seen = 0;
  const logPath = () => join(conversation.log.file.dir, 'log.jsonl');
  const effect: Plugin = (ctx) =>
    void ctx.tools.register(
      defineTool({
        name: 'effect',
        description: 'For tests.',
        effect: 'write',
        input: z.object({ token: z.string() }),
        access: () => [],
        async run({ token }) {
          effects.push(token);
          seen = statSync(logPath()).size;
          await sleep(3);
          return 'done';
        },
      }),
    );
  const model = await useModel(script(seed), { apiKey: null });
  const models = { small: { baseUrl: model.baseUrl, model: 'deepseek-flash', contextWindow: WINDOW } };
  const settings = { ...CONTROL, 'tools.workflow': true, model: 'small', models };
  const world = await useHarness(() => 'Unused.', { settings, plugins: { effect } });
  let { conversation } = world;
  const sent: [token: string, agent: string][] = [];
  const send = async (agent: string) => {
    sent.push([`user-${sent.length}.`, agent]);
    await conversation.send(sent.at(-1)![0], agent);
    seen = statSync(logPath()).size;
  };

  await send('lead');
  for (let round = 0; round < 14; round++) {
    const until = conversation.state.seq + pick(40);
    while (conversation.state.seq < until && conversation.state.open > 0 && !conversation.state.cutShort) await tick();
    const agents = [...conversation.state.agents.values()];
    const agent = agents[pick(agents.length)]!;
    const action = pick(12);
    if (action < 4) await send(agent.id);
    else if (action < 6) conversation.interrupt(agent.id);
    else if (action === 6) conversation.stop(agent.id);
    else if (action === 7 && agent.call && conversation.jobs.canMove(agent.call)) conversation.jobs.move(agent.call);
    else if (action === 10 && agent.depth < 3) await conversation.fork({ parent: agent.id, prompt: 'Aside.' });
    else if (action === 11) {
      // What a failed write does.
      conversation.log.suspend('The disk is full.');
      await conversation.resume();
    } else if (action === 8 || action === 9) {
      await conversation.close();
      truncateSync(logPath(), seen + pick(statSync(logPath()).size - seen + 1));
      conversation = await world.newHarness().open(conversation.id);
      if (pick(4) > 0) await conversation.resume();
    }
  }
  await conversation.resume();
  await conversation.idle();
  // An agent that was stopped reads its mail when it next works.
  for (const agent of [...conversation.state.agents.values()].reverse()) {
    if (agent.inbox.some(({ kind }) => kind === 'user')) await conversation.retry(agent.id);
  }
  await conversation.idle();

  checkLog(conversation);
  expect(model.refusals.map(({ refusal }) => refusal)).toEqual([]);
  expect(new Set(effects).size).toBe(effects.length);
  for (const [token, id] of sent) {
    const { messages } = await conversation.contexts.at(conversation.agent(id), Infinity);
    expect(occurrences(messages.map(({ text }) => text).join('\n'), token), `${token} for ${id}`).toBe(1);
  }
});
