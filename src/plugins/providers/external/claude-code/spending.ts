import type { Usage } from '../../../../protocol/events';
import { type Bookmark, type Listener, NO_USAGE } from '../adapter';
import type { ApiUsage, Result } from './sdk';

const sum = (a: Usage, b: Usage, sign = 1): Usage => ({
  input: a.input + sign * b.input,
  cached: a.cached + sign * b.cached,
  output: a.output + sign * b.output,
});

/** Tokens are reported reply by reply. The cost, and the tokens of its own subagents, come only in a result's totals. */
export class Spending {
  /** Since the last result. */
  #streamed = NO_USAGE;
  #fresh = true;

  constructor(
    private readonly listener: Listener,
    private bookmark: Bookmark,
  ) {}

  reply({ input_tokens, output_tokens, cache_read_input_tokens, cache_creation_input_tokens }: ApiUsage): void {
    const cached = cache_read_input_tokens ?? 0;
    const usage = {
      input: (input_tokens ?? 0) + cached + (cache_creation_input_tokens ?? 0),
      cached,
      output: output_tokens ?? 0,
    };
    this.#streamed = sum(this.#streamed, usage);
    this.listener.usage(usage, 0);
  }

  result({ modelUsage, total_cost_usd: cost }: Result): void {
    const tokens = Object.values(modelUsage).reduce((all, model) => {
      const input = model.inputTokens + model.cacheReadInputTokens + model.cacheCreationInputTokens;
      return sum(all, { input, cached: model.cacheReadInputTokens, output: model.outputTokens });
    }, NO_USAGE);
    if (tokens.input === 0) return;
    const { id, tokens: earlier = NO_USAGE, cost: earlierCost = 0 } = this.bookmark;
    // A resumed session goes on from its old totals if it had time to save them, and otherwise from zero.
    const continued = !this.#fresh || tokens.input >= earlier.input + this.#streamed.input;
    const reported = continued ? sum(earlier, this.#streamed) : this.#streamed;
    this.listener.usage(sum(tokens, reported, -1), cost - (continued ? earlierCost : 0));
    this.listener.bookmark((this.bookmark = { id, tokens, cost }));
    this.#streamed = NO_USAGE;
    this.#fresh = false;
  }
}
