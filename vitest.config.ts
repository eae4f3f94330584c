import { defineConfig } from 'vitest/config';

const project = (name: string, include: string, more: object) => ({
  extends: true as const,
  test: { name, include: [include], ...more },
});

const withEditor = { globalSetup: ['test/support/editor/install.ts'], hookTimeout: 180_000, fileParallelism: false };

// Tests drive real editors and processes on shared machines. The report marks a test that needed another try.
const retry = process.env.CI ? 2 : 0;

export default defineConfig({
  cacheDir: '.cache/vite',
  test: {
    globalSetup: ['test/support/global-setup.ts'],
    reporters: ['default', './test/bench/table-reporter.ts'],
    testTimeout: 60_000,
    hookTimeout: 60_000,
    expect: { poll: { timeout: 20_000 } },
    projects: [
      project('harness', 'test/**/*.test.{ts,tsx}', { exclude: ['test/{e2e,backends,bench}/**'], retry }),
      project('e2e', 'test/e2e/**/*.test.ts', { ...withEditor, testTimeout: 150_000, retry }),
      project('pictures', 'test/**/*.pictures.ts', { ...withEditor, testTimeout: 240_000 }),
      project('backends', 'test/backends/**/*.test.ts', { ...withEditor, testTimeout: 240_000, retry }),
      project('bench', 'test/bench/*.bench.ts', { ...withEditor, testTimeout: 600_000 }),
    ],
  },
});
