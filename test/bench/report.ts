/**
 * A benchmark is a vitest file, `test/bench/<area>.bench.ts`, whose tests report figures:
 *
 *     test('grep', async () => report('grep in 20,000 files', await time(() => grep('needle')), 'ms', { atMost: 500 }));
 *
 * `npm run bench` prints them all in one table. A missed target is marked there, and fails nothing.
 */
import { TestRunner } from 'vitest';

export interface Figure {
  name: string;
  value: number;
  unit: string;
  atMost?: number;
}

declare module 'vitest' {
  interface TaskMeta {
    figures?: Figure[];
  }
}

/** What `--scale` asks the size of the work to be multiplied by. */
export const scale = Number(process.env.SHOAL_BENCH_SCALE ?? 1);

export function report(name: string, value: number, unit: string, target: { atMost?: number } = {}) {
  (TestRunner.getCurrentTest()!.meta.figures ??= []).push({ name, value, unit, ...target });
}

export function percentile(values: number[], percent: number) {
  return values.toSorted((a, b) => a - b)[Math.min(values.length - 1, Math.floor((values.length * percent) / 100))]!;
}

export const median = (values: number[]) => percentile(values, 50);

/** The median time that the work takes, in milliseconds. */
export async function time(work: () => unknown, runs = 1) {
  const times = [];
  for (let run = 0; run < runs; run++) {
    const start = performance.now();
    await work();
    times.push(performance.now() - start);
  }
  return median(times);
}
