import { createHash } from 'node:crypto';
import * as z from 'zod';
import { abortable } from '../../src/core/abort';
import { statusOf } from '../../src/protocol/tree';
import { type Conversation, defineTool, type Plugin, type Tool } from '../../src/sdk';
import { call, gate } from '../support/model';

export const CONTROL = { 'tools.send_message': true, 'tools.interrupt_agent': true, 'tools.list_agents': true };

/** A call that starts the agent which the scripted model knows by this tag. */
export const child = (tag: string, more: object = {}, tool = 'subagent') =>
  call(tool, { description: tag, prompt: `[[${tag}]] Work.`, ...more });

export const occurrences = (text: string, part: string) => text.split(part).length - 1;

/** Whole numbers below a bound, in a sequence that the seed fixes. */
export function random(seed: string) {
  let count = 0;
  return (below: number) => createHash('sha1').update(`${seed}/${count++}`).digest().readUInt32LE() % below;
}

export const labelled = (conversation: Conversation, label: string) =>
  [...conversation.state.agents.values()].find((agent) => agent.label === label)!;

export const statuses = ({ state }: Conversation) =>
  Object.fromEntries([...state.agents.values()].map((agent) => [agent.label, statusOf(state, agent)]));

/** A tool that notes each run, and whose runs with `hold` last until the test releases them. */
export function probe(more: Partial<Tool<{ name: string; hold?: boolean; background?: boolean }>> = {}) {
  const runs: string[] = [];
  const finished: string[] = [];
  const release = gate();
  const tool = defineTool({
    name: 'probe',
    description: 'For tests.',
    effect: 'none',
    input: z.object({ name: z.string(), hold: z.boolean().optional(), background: z.boolean().optional() }),
    access: () => [],
    background: ({ name, background }) => (background ? name : undefined),
    async run({ name, hold }, ctx) {
      runs.push(name);
      ctx.output(`${name} began\n`);
      if (hold) await abortable(release, ctx.signal);
      finished.push(name);
      return `ran ${name}`;
    },
    ...more,
  });
  const plugin: Plugin = (ctx) => void ctx.tools.register(tool);
  return { runs, finished, release, plugins: { [tool.name]: plugin } };
}
