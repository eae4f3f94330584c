import * as z from 'zod';
import { SERVER_NAMES, SERVERS } from './model-servers';

/** Why this cannot be a server's base URL, if it cannot. */
export function baseUrlProblem(text: string): string | undefined {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !/^https?:$/.test(url.protocol)) return 'Give a URL that starts with http:// or https://';
  return url.username || url.password ? 'Leave the user name and password out of the URL, and give a key instead' : undefined;
}

const dollars = z.number().nonnegative();

const profile = z
  .strictObject({
    model: z.string().trim().min(1).describe("The model's id on its server."),
    preset: z.enum(SERVER_NAMES).optional().describe("The server's dialect, and its usual URL."),
    baseUrl: z
      .string()
      .trim()
      .superRefine((text, ctx) => {
        const message = baseUrlProblem(text);
        if (message) ctx.addIssue({ code: 'custom', message });
      })
      .optional()
      .describe("The server's URL, up to /chat/completions."),
    keyVariable: z.string().min(1).optional().describe('The environment variable that holds its key.'),
    api: z.enum(['chat', 'responses']).optional().describe('Chat Completions or Responses.'),
    contextWindow: z.int().min(1024).optional().describe('In tokens.'),
    maxOutput: z.int().min(1).optional().describe("The most tokens in one reply. The default is the server's."),
    images: z.boolean().optional().describe('Whether it takes images.'),
    efforts: z.array(z.string()).optional().describe('The reasoning efforts that it takes.'),
    price: z
      .strictObject({ input: dollars, output: dollars, cached: dollars.optional(), cacheWrite: dollars.optional() })
      .optional()
      .describe('In USD per million tokens.'),
  })
  .refine(({ preset, baseUrl }) => baseUrl ?? (preset && SERVERS[preset].baseUrl), 'Give it a baseUrl or a preset');

export type Profile = z.output<typeof profile>;

export const modelSettings = {
  model: z.string().default('').describe('The model for new conversations. Empty means the default one.'),
  effort: z.string().default('').describe("The reasoning effort. Empty means the model's own default."),
  models: z.record(z.string().min(1), profile).default({}).describe('Named model profiles.'),
  stallSeconds: z
    .number()
    .positive()
    .max(3600)
    .default(120)
    .describe('How long a reply may stay silent before it is tried again.'),
};
