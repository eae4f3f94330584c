import * as z from 'zod';
import type { Plugin } from '../../../core/plugin';
import { defineTool } from '../../../core/tool';
import { resolvePath } from '../../../system/files/paths';

const glob = defineTool({
  name: 'glob',
  description:
    'List files whose paths match a pattern such as src/**/*.ts, in path or the working folder. Skips git-ignored files.',
  effect: 'read',
  input: z.object({ pattern: z.string(), path: z.string().optional() }),
  access: async (input, { rights }) => [
    { kind: 'read', path: (await import('../../../system/files/glob-root')).globRoot(rights, input).root },
  ],
  run: async (input, ctx) => (await import('./glob')).glob(ctx, input),
});

const grep = defineTool({
  name: 'grep',
  description:
    'Search path or the working folder with a ripgrep regex; (?i) ignores case. include is a glob such as *.ts. Skips git-ignored files.',
  effect: 'read',
  input: z.object({ pattern: z.string(), path: z.string().optional(), include: z.string().optional() }),
  access: ({ path = '.' }, { rights }) => [{ kind: 'read', path: resolvePath(rights, path) }],
  run: async (input, ctx) => (await import('./grep')).grep(ctx, input),
});

export const searchTools: Plugin = (ctx) => {
  ctx.tools.register({ ...glob, resume: glob.run });
  ctx.tools.register({ ...grep, resume: grep.run });
};
