import { statSync } from 'node:fs';
import { test } from 'vitest';
import { ensurePackaged } from '../../scripts/lib/vsix.mjs';
import { runCli } from '../support/cli';
import { useWorld } from '../support/harness';
import { median, report } from './report';

test('size', () => report('the .vsix for this platform', statSync(ensurePackaged()).size / 1e6, 'MB', { atMost: 5 }));

test('start-up', async () => {
  const world = await useWorld(() => 'Hello.');
  const times = [];
  for (let run = 0; run < 11; run++) {
    const launchedAt = performance.now();
    await runCli(['run', 'Hi'], world);
    times.push(world.model.requests[run]!.startedAt - launchedAt);
  }
  report('shoal run, from launch to the first request', median(times), 'ms', { atMost: 150 });
});
