import { expect, onTestFinished, vi } from 'vitest';
import type { EventOf } from '../../src/protocol/events';
import { createHarness, type Event, type HarnessOptions, type Plugin } from '../../src/sdk';
import { systemEnv } from './environment';
import { useFolder, useModel, writeFiles, type Files } from './fixtures';
import type { ModelOptions, Script } from './model';

/** For `vi.waitUntil`: quick when the condition comes at once, and patient on a busy machine. */
export const PATIENTLY = { timeout: 30_000, interval: 5 };

export interface SetupOptions extends HarnessOptions {
  /** Written into the workspace, which is a fresh folder unless `cwd` names one. */
  files?: Files;
  model?: ModelOptions;
}

/** A workspace, a scripted model, and an environment with a fresh home that points Shoal at that model. */
export async function useWorld(script: Script, options: Pick<SetupOptions, 'cwd' | 'env' | 'files' | 'model'> = {}) {
  const workspace = options.cwd ?? useFolder();
  writeFiles(workspace, options.files ?? {});
  const [home, dataDir] = [useFolder(), useFolder()];
  const model = await useModel(script, options.model);
  onTestFinished(() => {
    const malformed = model.refusals.filter(
      ({ status, refusal }) => status === 400 && !refusal!.includes('maximum context length'),
    );
    expect(
      malformed.map(({ refusal }) => refusal),
      'requests that a real server would refuse',
    ).toEqual([]);
  });
  const env = { ...systemEnv(), HOME: home, USERPROFILE: home, SHOAL_HOME: dataDir, ...model.env, ...options.env };
  return { workspace, home, dataDir, model, env };
}

/**
 * The assembled product on a scripted model, until the test ends. A malformed request fails the test.
 *
 *     const { conversation, model } = await useHarness(() => 'Hello.', { files: { 'a.txt': 'A' }, settings: { maxDepth: 1 } });
 *     expect((await conversation.run('Hi')).text).toBe('Hello.');
 */
export async function useHarness(script: Script, options: SetupOptions = {}) {
  const world = await useWorld(script, options);
  const warnings: string[] = [];

  /** Another harness on the same folders and model, as after a restart. */
  function newHarness(changes: HarnessOptions = {}) {
    const host = { warn: (message: string) => void warnings.push(message), ...options.host, ...changes.host };
    const harness = createHarness({ ...options, cwd: world.workspace, ...changes, env: { ...world.env, ...changes.env }, host });
    onTestFinished(() => harness.dispose());
    return harness;
  }

  const harness = newHarness();
  const conversation = harness.create();
  const events: Event[] = [];
  conversation.subscribe((event) => void ('seq' in event && events.push(event as Event)));

  const eventsOf = <Type extends Event['type']>(type: Type) =>
    events.filter((event): event is EventOf<Type> => event.type === type);

  /** The first logged event, past or future, of this type that passes the test. */
  function waitFor<Type extends Event['type']>(type: Type, wanted: (event: EventOf<Type>) => unknown = () => true) {
    return vi.waitUntil(() => eventsOf(type).find(wanted), PATIENTLY);
  }

  return { ...world, harness, conversation, events, eventsOf, waitFor, warnings, newHarness };
}

/** Options that put the scripted model behind a window of this size. Its server must not be `strict` about a larger one. */
export function withWindow(contextWindow: number) {
  const windowed: Plugin = ({ models }) => {
    const base = models.list().find(({ isDefault }) => isDefault)!;
    models.register({
      name: 'windowed',
      server: base.server,
      contextWindow,
      stream: (request, sink) => base.stream(request, sink),
    });
  };
  return { plugins: { windowed }, settings: { model: 'windowed', 'limits.tokens': 1e12, 'limits.cost': 1e6 } };
}
