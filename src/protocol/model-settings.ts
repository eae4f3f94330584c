import * as z from 'zod';

const profile = z.strictObject({
  preset: z.string().optional(),
  baseUrl: z.url().optional(),
  model: z.string().min(1),
});

export const modelSettings = {
  model: z.string().default('').describe('The model for new conversations. Empty means the default one.'),
  effort: z.string().default('').describe("The reasoning effort. Empty means the model's own default."),
  models: z.record(z.string(), profile).default({}).describe('Named model profiles.'),
  stallSeconds: z.number().positive().default(120).describe('How long a reply may stay silent before it is tried again.'),
};
