import * as z from 'zod';
import type { Plugin } from '../../../core/plugin';
import { defineTool } from '../../../core/tool';
import { resolvePath } from '../../../system/files/paths';

const text = (): Promise<typeof import('./change-text')> => import('./change-text');
const names = (): Promise<typeof import('./move-delete')> => import('./move-delete');

const write = defineTool({
  name: 'write',
  description: 'Create a file, or replace one that you have read. Prefer edit for changes.',
  effect: 'write',
  input: z.object({ file_path: z.string(), content: z.string() }),
  access: ({ file_path }, { rights }) => [{ kind: 'write', path: resolvePath(rights, file_path) }],
  run: async (input, ctx) => (await text()).write(ctx, input),
});

const edit = defineTool({
  name: 'edit',
  description: 'Replace exact text in a file. old_string has no line numbers, and must be unique unless replace_all.',
  effect: 'write',
  input: z.object({ file_path: z.string(), old_string: z.string(), new_string: z.string(), replace_all: z.boolean().optional() }),
  access: ({ file_path }, { rights }) => [{ kind: 'write', path: resolvePath(rights, file_path) }],
  run: async (input, ctx) => (await text()).edit(ctx, input),
});

const move = defineTool({
  name: 'move',
  description: 'Move or rename a file or folder. to must not exist.',
  effect: 'write',
  input: z.object({ from: z.string(), to: z.string() }),
  access: async ({ from, to }, ctx) => (await names()).accessFor(ctx, from, to),
  run: async ({ from, to }, ctx) => (await names()).move(ctx, from, to),
});

const remove = defineTool({
  name: 'delete',
  description: 'Delete a file or folder. Unlike rm, the user can undo it.',
  effect: 'write',
  input: z.object({ file_path: z.string() }),
  access: async ({ file_path }, ctx) => (await names()).accessFor(ctx, file_path),
  run: async ({ file_path }, ctx) => (await names()).remove(ctx, file_path),
});

export const writeTools: Plugin = (ctx) => {
  for (const tool of [write, edit, move, remove]) ctx.tools.register(tool);
};
