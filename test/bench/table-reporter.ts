import { basename } from 'node:path';
import type { Reporter, TestModule } from 'vitest/node';

const format = (value: number) => value.toLocaleString('en-US', { maximumFractionDigits: value < 10 ? 2 : 0 });

/** Prints every figure that the benchmarks reported as one Markdown table. */
export default class TableReporter implements Reporter {
  onTestRunEnd(modules: readonly TestModule[]) {
    const rows = modules.flatMap(({ moduleId, children }) =>
      [...children.allTests()]
        .flatMap((test) => test.meta().figures ?? [])
        .map(({ name, value, unit, atMost }) => [
          basename(moduleId, '.bench.ts'),
          name,
          `${format(value)} ${unit}`,
          atMost === undefined ? '' : `${format(atMost)} ${unit}${value > atMost ? ', missed' : ''}`,
        ]),
    );
    if (rows.length === 0) return;
    const heading = ['Area', 'Figure', 'Measured', 'Target'];
    const widths = heading.map((_, column) => Math.max(...[heading, ...rows].map((row) => row[column]!.length)));
    const line = (cells: string[]) => `| ${cells.map((cell, column) => cell.padEnd(widths[column]!)).join(' | ')} |`;
    console.log([heading, widths.map((width) => '-'.repeat(width)), ...rows].map(line).join('\n'));
  }
}
