import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { useFolder } from '../support/fixtures';

export type Dialect = 'acp' | 'codex' | 'dsh' | 'claude';

export function isAlive(pid: number) {
  try {
    process.kill(pid, 0);
    // A container may have nobody to collect the dead.
    return process.platform !== 'linux' || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}

/** The setting that starts fake-agent.mjs, and what its processes have been sent. */
export function useFake(dialect: Dialect, fault = 'none') {
  const log = join(useFolder(), 'log');
  const entries = () =>
    existsSync(log)
      ? readFileSync(log, 'utf8')
          .trim()
          .split('\n')
          .map((line) => JSON.parse(line))
      : [];
  const heard = (method: string) => entries().filter((entry) => entry.method === method);
  return {
    program: {
      command: process.execPath,
      args: [join(import.meta.dirname, 'fake-agent.mjs'), dialect, fault],
      env: { FAKE_LOG: log },
    },
    heard,
    prompts: (): string[] => heard('session/prompt').map(({ params }) => params.prompt[0].text),
    alive: (): number[] =>
      heard('start')
        .flatMap(({ pids }) => pids)
        .filter(isAlive),
  };
}
