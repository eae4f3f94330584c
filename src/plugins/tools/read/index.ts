import * as z from 'zod';
import type { Plugin } from '../../../core/plugin';
import { defineTool } from '../../../core/tool';
import { resolvePath } from '../../../system/files/paths';
import { secretPaths } from '../../../system/policy/paths';

/** By then a turn's first request has left, and no model has answered yet. */
const WARM_UP_MS = 50;

const tool = defineTool({
  name: 'read',
  description: 'Read a text file as numbered lines: limit lines from line offset (1 is the first). column continues a cut line.',
  effect: 'read',
  input: z.object({
    file_path: z.string(),
    offset: z.number().optional(),
    limit: z.number().optional(),
    column: z.number().optional(),
  }),
  access: ({ file_path }, { rights }) => [{ kind: 'read', path: resolvePath(rights, file_path) }],
  run: async ({ file_path, ...range }, ctx) => (await import('./read')).read(ctx, resolvePath(ctx.rights, file_path), range),
});

export const read: Plugin = ({ tools, context, host }) => {
  tools.register({ ...tool, resume: tool.run });
  // Nearly all work starts with a read, and the first takes ten times as long as the rest. It reports any failure of this itself.
  const warmUp = (): void => void Promise.allSettled([import('./read'), secretPaths(host)]);
  let timer: ReturnType<typeof setTimeout> | undefined;
  context.register({ name: 'read', prepare: () => Promise.resolve(void (timer ??= setTimeout(warmUp, WARM_UP_MS))) });
  return () => clearTimeout(timer);
};
