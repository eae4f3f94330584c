import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';

const project = (name: string, include: string, more: object) => ({
  extends: true as const,
  test: { name, include: [include], ...more },
});

const withEditor = { globalSetup: ['test/support/editor/install.ts'], hookTimeout: 180_000 };
const alone = { ...withEditor, fileParallelism: false };

// Tests drive real editors and processes on shared machines. The report marks a test that needed another try.
const retry = process.env.CI ? 2 : 0;

export default defineConfig({
  cacheDir: '.cache/vite',
  test: {
    globalSetup: ['test/support/global-setup.ts'],
    reporters: ['default', './test/bench/table-reporter.ts'],
    // One file waits for much of its time, and an editor that is starting takes two cores.
    maxWorkers: Math.max(2, Math.floor(availableParallelism() / 2)),
    testTimeout: 60_000,
    hookTimeout: 60_000,
    expect: { poll: { timeout: 20_000 } },
    projects: [
      project('harness', 'test/**/*.test.{ts,tsx}', { exclude: ['test/{e2e,backends,bench}/**'], retry }),
      project('e2e', 'test/e2e/**/*.test.ts', { ...withEditor, testTimeout: 240_000, retry }),
      project('pictures', 'test/**/*.pictures.ts', { ...alone, testTimeout: 240_000 }),
      project('backends', 'test/backends/**/*.test.ts', { ...alone, testTimeout: 240_000, retry }),
      project('bench', 'test/bench/*.bench.ts', { ...alone, testTimeout: 600_000 }),
    ],
  },
});
