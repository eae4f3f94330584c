import { afterAll, beforeAll, test } from 'vitest';
import { makeFolder, removeFolder } from '../support/folders';
import { contenders } from './peers/contenders';
import { measure, type Figures } from './peers/measure';
import { scenarios } from './peers/scenarios';
import { median, report, scale } from './report';

/** The entries that an option names, or all of them. */
function chosen<Value>(all: Record<string, Value>, option: string | undefined) {
  return (option?.split(',') ?? Object.keys(all)).map((name): [string, Value] => {
    if (!all[name]) throw new Error(`There is no "${name}". Choose from ${Object.keys(all).join(', ')}.`);
    return [name, all[name]];
  });
}

const RUNS = Number(process.env.SHOAL_BENCH_RUNS ?? 3);
const RUN_TIMEOUT_MS = 180_000 * Math.max(1, scale);
const field = chosen(contenders, process.env.SHOAL_BENCH_ONLY).map(([name, contender]) => ({
  name,
  contender,
  home: makeFolder(),
}));

// A first launch sets things up, which is not counted.
beforeAll(async () => {
  for (const { contender, home } of field) await measure(contender, scenarios(1).start!, home, RUN_TIMEOUT_MS);
});
afterAll(() => Promise.all(field.map(({ home }) => removeFolder(home))));

const UNITS = { startMs: 'ms', wallMs: 'ms', overheadMs: 'ms', cpuMs: 'ms', peakMb: 'MB', leadRequests: '', billedKb: 'KB' };
const KEYS = Object.keys(UNITS) as (keyof Figures)[];

test.for(chosen(scenarios(scale), process.env.SHOAL_BENCH_SCENARIOS))('%s', { timeout: 0 }, async ([title, scenario]) => {
  const runs = field.map((): Figures[] => []);
  // They take turns, so that a slow spell of the machine falls on all alike.
  for (let round = 0; round < RUNS; round++) {
    for (const [index, { contender, home }] of field.entries())
      runs[index]!.push(await measure(contender, scenario, home, RUN_TIMEOUT_MS));
  }
  const middle = (own: Figures[]) =>
    Object.fromEntries(KEYS.map((key) => [key, Math.round(median(own.map((run) => run[key])))])) as Figures;
  const medians = Object.fromEntries(field.map(({ name }, index) => [name, middle(runs[index]!)]));
  console.table(medians);

  const { shoal, ...peers } = medians;
  for (const [key, atMost] of Object.entries(shoal ? scenario.targets : {}) as [keyof Figures, number][]) {
    report(`${title} ${key}`, shoal![key], UNITS[key]);
    const [best] = Object.entries(peers).sort(([, a], [, b]) => a[key] - b[key]);
    if (best) report(`${title} ${key}, against the best peer (${best[0]})`, shoal![key] / best[1][key], '×', { atMost });
  }
});
