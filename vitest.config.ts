import { defineConfig } from 'vitest/config';

const project = (name: string, include: string[], more: object = {}) => ({
  extends: true as const,
  test: { name, include, ...more },
});

export default defineConfig({
  cacheDir: '.cache/vite',
  test: {
    globalSetup: 'test/support/global-setup.ts',
    reporters: ['default', './test/bench/table-reporter.ts'],
    testTimeout: 60_000,
    hookTimeout: 60_000,
    expect: { poll: { timeout: 20_000 } },
    projects: [
      project('harness', ['test/**/*.test.{ts,tsx}'], { exclude: ['test/{e2e,backends,bench}/**'] }),
      project('e2e', ['test/e2e/**/*.test.ts'], {
        exclude: ['test/e2e/host/**'],
        testTimeout: 180_000,
        hookTimeout: 300_000,
        fileParallelism: false,
      }),
      project('backends', ['test/backends/**/*.test.ts'], { testTimeout: 180_000, fileParallelism: false }),
      project('bench', ['test/bench/*.bench.ts'], { testTimeout: 600_000, hookTimeout: 300_000, fileParallelism: false }),
    ],
  },
});
