import { relative } from 'node:path';
import type { Problem } from '../../../src/core/host';
import { useHarness, type SetupOptions } from '../../support/harness';
import type { Script } from '../../support/model';

/** A harness whose reported problems can be read as `path:line severity message`. */
export async function useSetup(script: Script, options: SetupOptions = {}) {
  const reported = new Map<string, Problem[]>();
  const report = (source: string, problems: Problem[]) => void reported.set(source, problems);
  const world = await useHarness(script, { ...options, host: { report, ...options.host } });
  const problems = () =>
    [...reported.values()]
      .flat()
      .map(({ path, line, severity, message }) => `${relative(world.workspace, path)}:${line ?? ''} ${severity} ${message}`);
  /** Sends a message, and returns all that the lead's model was then sent. */
  const told = async () => {
    await world.conversation.run('Go');
    return world.model.from('lead').at(-1)!.text;
  };
  return { ...world, problems, told };
}
