import { expect, test } from 'vitest';
import { inTurn } from '../plugins/models/support';
import { useHarness, withWindow } from '../support/harness';
import { byTag, call, gate, hold } from '../support/model';
import { checkLog } from './log-invariants';
import { child, occurrences, probe, random } from './support';

const PHASES = ['streams', 'runs a tool', 'compacts'] as const;

test.each([0, 1, 2, 3, 4, 5, 6, 7])(
  'twenty children end while their parent streams, runs a tool or compacts, and each result arrives once (seed %i)',
  async (seed) => {
    const pick = random(`delivery/${seed}`);
    const children = Array.from({ length: 20 }, (_, k) => ({
      id: `a${k + 1}`,
      answer: `answer-a${k + 1}.`,
      phase: PHASES[k < PHASES.length ? k : pick(PHASES.length)],
      turn: pick(1000),
      end: gate(),
    }));
    const [streamed, summarised, tool] = [gate(), gate(), probe()];
    const filler = ['On and on. '.repeat(1000), call('job_list')];
    let summaries = 0;
    const opening = inTurn(
      children.map((_, k) => child(`child:${k}`)),
      ['Thinking', hold(streamed), call('probe', { name: 'slow', hold: true })],
      filler,
    );
    const agents = byTag({
      lead: (request) => (summaries > 0 ? 'Merged.' : opening(request)),
      ...Object.fromEntries(children.map(({ end, answer }, k) => [`child:${k}`, [[hold(end), answer]]])),
    });
    const small = withWindow(32_000);
    const { conversation, model, waitFor } = await useHarness(
      (request) => (request.tools.length > 0 ? agents(request) : (summaries++, [hold(summarised), 'Notes.'])),
      { ...small, plugins: { ...small.plugins, ...tool.plugins } },
    );
    const endThoseOf = async (wanted: (typeof PHASES)[number]) => {
      const due = children.filter(({ phase }) => phase === wanted).sort((a, b) => a.turn - b.turn);
      for (const { end } of due) end.open();
      for (const { id } of due) await waitFor('ended', ({ agent }) => agent === id);
    };

    const ended = conversation.run('Go.');
    await expect.poll(() => conversation.activity('lead')?.text).toBe('Thinking');
    await endThoseOf('streams');
    streamed.open();
    await expect.poll(() => tool.runs).toEqual(['slow']);
    await endThoseOf('runs a tool');
    tool.release.open();
    await model.waitFor(({ tools }) => tools.length === 0);
    await endThoseOf('compacts');
    summarised.open();

    expect((await ended).text).toBe('Merged.');
    const steps = model.from('lead').filter(({ tools }) => tools.length > 0);
    for (const { answer, phase } of children) {
      const most = Math.max(...steps.map(({ text }) => occurrences(text, answer)));
      expect(most, `${answer} while the lead ${phase}`).toBe(1);
    }
    checkLog(conversation);
  },
);
