// What two Shoals tell each other beyond ACP, under the key `shoal` of `_meta`. Other agents and clients ignore it.
import * as z from 'zod';
import { askSchema, detailsSchema } from '../../../../protocol/events';
import { PRESETS } from '../../../../protocol/presets';

const settings = z.record(z.string(), z.unknown());

/** With `session/new`, `session/load` and `session/resume`. */
export const termsSchema = z.object({
  /** Levels of agents above its lead. */
  depth: z.int().min(0).optional(),
  /** These two cap its own settings. */
  maxDepth: z.int().min(0).optional(),
  ceiling: z.enum(PRESETS).optional(),
  /** Folders that it must keep as secret as its own data. */
  outerDataDirs: z.array(z.string()).optional(),
  /** Settings below and above its own. */
  defaults: settings.optional(),
  settings: settings.optional(),
  secrets: z.record(z.string(), z.string()).optional(),
});

export type Terms = z.infer<typeof termsSchema>;

/** With updates and requests. */
const newsSchema = z.object({
  spent: z.object({ input: z.number(), cached: z.number(), output: z.number(), cost: z.number().optional() }).optional(),
  /** The text streamed since the last call is void. */
  discard: z.boolean().optional(),
  details: detailsSchema.optional(),
  refused: z.string().optional(),
  /** The label of the subagent that makes a call. */
  agent: z.string().optional(),
  ask: askSchema.optional(),
  /** The user's reason for a refusal. */
  reason: z.string().optional(),
  /** With `initialize`: a prompt may be sent while another runs. */
  steers: z.boolean().optional(),
});

export type News = z.infer<typeof newsSchema>;

export function withNews(news: News): { _meta: { shoal: News } } {
  return { _meta: { shoal: news } };
}

export function newsOf({ _meta }: { _meta?: Record<string, unknown> | null }): News {
  return (_meta?.shoal !== undefined && newsSchema.safeParse(_meta.shoal).data) || {};
}
