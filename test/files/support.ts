import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { vi } from 'vitest';
import type { Editor } from '../../src/core/editor';
import type { Conversation } from '../../src/sdk';
import { applyEdits } from '../../src/system/changes/diff';
import type { Files } from '../support/fixtures';
import { commitAll } from '../support/git';
import { useHarness, type SetupOptions } from '../support/harness';
import { call, type Call, type Reply } from '../support/model';

export const read = (file_path: string, more = {}) => call('read', { file_path, ...more });
export const write = (file_path: string, content: string) => call('write', { file_path, content });
export const edit = (file_path: string, old_string: string, new_string: string, more = {}) =>
  call('edit', { file_path, old_string, new_string, ...more });
export const move = (from: string, to: string) => call('move', { from, to });
export const remove = (file_path: string) => call('delete', { file_path });
export const glob = (pattern: string, path?: string) => call('glob', { pattern, path });
export const grep = (pattern: string, more = {}) => call('grep', { pattern, ...more });
export const bash = (command: string) => call('bash', { command, description: 'Run' });

export const numbered = (count: number) => Array.from({ length: count }, (_, k) => `line ${k + 1}\n`).join('');

/** An editor that holds unsaved text, and saves it as UTF-8. */
export function memoryEditor(unsaved: Map<string, string>): Editor {
  return {
    unsavedText: (path) => unsaved.get(path),
    async edit(path, plan) {
      const text = unsaved.get(path) ?? readFileSync(path, 'utf8');
      writeFileSync(path, applyEdits(text, plan(text)));
      unsaved.delete(path);
      return true;
    },
    watchErrors: () => async () => [],
  };
}

type Step = Reply | (() => Reply | Promise<Reply>);

/** The assembled product, with agents that make the calls that the test hands them. */
export async function useAgents(options: SetupOptions = {}) {
  const plans = new Map<string, Step[]>();
  const results = new Map<string, string[]>();
  const world = await useHarness((request) => {
    results.get(request.tag)?.push(...request.results);
    const step = plans.get(request.tag)?.[request.step] ?? 'Done.';
    return typeof step === 'function' ? step() : step;
  }, options);

  /** A prompt that makes an agent take these steps, and the results that it will get. */
  function plan(...steps: Step[]) {
    const tag = `t${plans.size}`;
    plans.set(tag, steps);
    results.set(tag, []);
    return { prompt: `[[${tag}]]`, results: results.get(tag)! };
  }

  const agents = {
    ...world,
    plan,
    path: (name: string) => join(world.workspace, name),
    text: (name: string) => readFileSync(agents.path(name), 'utf8'),
    /** One turn of an existing agent. Resolves with its calls' results. */
    async as(agent: string, ...steps: Step[]) {
      const { prompt, results } = plan(...steps);
      await agents.conversation.send(prompt, agent);
      await vi.waitUntil(() => !agents.conversation.agent(agent).open, { timeout: 120_000, interval: 2 });
      return results;
    },
    lead: (...steps: Step[]) => agents.as('lead', ...steps),
    one: async (made: Call) => (await agents.lead(made))[0]!,
    /** A child that has taken these steps and waits for more. */
    async child(label: string, ...steps: Step[]) {
      const { id } = await agents.conversation.start({ label, prompt: plan(...steps).prompt });
      await agents.conversation.idle();
      return id;
    },
    /** The call that runs an isolated child in the foreground. */
    isolated: (prompt: string) =>
      call('subagent', { description: 'Isolated', prompt, isolation: 'worktree', run_in_background: false }),
    async restart(): Promise<Conversation> {
      await agents.conversation.close();
      return (agents.conversation = await world.newHarness().open(agents.conversation.id));
    },
  };
  return agents;
}

export async function useRepository(files: Files, options: SetupOptions = {}) {
  const agents = await useAgents({ files, ...options });
  commitAll(agents.workspace);
  return agents;
}
