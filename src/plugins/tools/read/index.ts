import * as z from 'zod';
import type { Plugin } from '../../../core/plugin';
import { defineTool } from '../../../core/tool';
import { resolvePath } from '../../../system/files/paths';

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

export const read: Plugin = (ctx) => void ctx.tools.register({ ...tool, resume: tool.run });
