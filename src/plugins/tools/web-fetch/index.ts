import * as z from 'zod';
import type { Plugin } from '../../../core/plugin';
import { defineTool } from '../../../core/tool';
import { webAddress } from './address';

const webFetchTool = defineTool({
  name: 'web_fetch',
  description: 'Fetch a web page as Markdown.',
  effect: 'none',
  input: z.object({ url: z.string().max(8000) }),
  access: ({ url }) => [{ kind: 'fetch', url: webAddress(url).href }],
  run: async ({ url }, ctx) => (await import('./page')).fetchPage(ctx, webAddress(url)),
});

export const webFetch: Plugin = (ctx) => void ctx.tools.register(webFetchTool);
