import * as z from 'zod';
import type { Profile } from '../../protocol/model-settings';

export type Listed = Pick<Profile, 'model' | 'contextWindow' | 'images' | 'price'>;

const tokens = z.int().min(1024).optional().catch(undefined);
/** In USD per token, as text. A router gives -1 for a price that varies. */
const perMillion = z.coerce
  .number()
  .nonnegative()
  .transform((price) => Number((price * 1e6).toPrecision(10)));

const entry = z.object({
  id: z.string().min(1),
  context_length: tokens,
  max_model_len: tokens,
  architecture: z
    .object({ input_modalities: z.array(z.string()) })
    .optional()
    .catch(undefined),
  pricing: z
    .object({ prompt: perMillion, completion: perMillion, input_cache_read: perMillion.optional() })
    .optional()
    .catch(undefined),
});

/** The models in a reply to `GET /models`, with whatever it says of their windows and prices. */
export function readCatalogue(reply: unknown): Listed[] {
  const { data = [] } = z.object({ data: z.array(z.unknown()) }).safeParse(reply).data ?? {};
  return data
    .flatMap((each) => entry.safeParse(each).data ?? [])
    .map(({ id, context_length, max_model_len, architecture, pricing }) => ({
      model: id,
      contextWindow: context_length ?? max_model_len,
      images: architecture?.input_modalities.includes('image'),
      price: pricing && { input: pricing.prompt, output: pricing.completion, cached: pricing.input_cache_read },
    }));
}
