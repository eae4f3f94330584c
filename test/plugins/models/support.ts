import * as z from 'zod';
import { defineTool, type Conversation, type Plugin } from '../../../src/sdk';
import { useHarness, type SetupOptions } from '../../support/harness';
import type { Reply, Script } from '../../support/model';

/** A harness with the tool `note`, which records its inputs and returns `size` characters. */
export async function useNotes(script: Script, options: SetupOptions = {}) {
  const notes: object[] = [];
  const plugin: Plugin = (ctx) => {
    ctx.tools.register(
      defineTool({
        name: 'note',
        description: 'Takes a note.',
        effect: 'none',
        input: z.object({ text: z.string().optional(), size: z.number().optional() }),
        run: async (input) => (notes.push(input), 'n'.repeat(input.size ?? 2)),
      }),
    );
  };
  return { ...(await useHarness(script, { ...options, plugins: { note: plugin, ...options.plugins } })), notes };
}

/** One reply for each request, whatever became of the one before. The last repeats. */
export function inTurn(...replies: Reply[]): Script {
  let count = 0;
  return () => replies[count++] ?? replies.at(-1)!;
}

/** Every note that an agent's row shows, as "<agent> <note>". */
export function watchNotes(conversation: Conversation) {
  const seen: string[] = [];
  conversation.subscribe((event) => {
    const note = event.type === 'activity' && conversation.activity(event.agent)?.note;
    if (note) seen.push(`${event.agent} ${note}`);
  });
  return seen;
}

export const delta = (fields: object) => ({ choices: [{ index: 0, delta: fields }] });
export const end = (finish_reason = 'tool_calls') => ({ choices: [{ index: 0, delta: {}, finish_reason }] });
export const fragment = ({ name, args, ...rest }: Record<string, unknown>) =>
  delta({ tool_calls: [{ ...rest, function: { name, arguments: args } }] });
