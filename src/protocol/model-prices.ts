/** In USD per million tokens. */
export interface Price {
  input: number;
  output: number;
  /** Cache hits; the default is `input`. */
  cached?: number;
  /** Writes to the cache; the default is `input`. */
  cacheWrite?: number;
}

const price = (input: number, cached: number, output: number, cacheWrite?: number): Price => ({
  input,
  cached,
  output,
  cacheWrite,
});

/** As of January 2027, by exact id. OpenAI's hold up to its preset's window; a model whose price rises within its window is left out. */
export const LIST_PRICES = {
  openai: {
    'gpt-5.4': price(2.5, 0.25, 15),
    'gpt-5.4-mini': price(0.75, 0.075, 4.5),
    'gpt-5.5': price(5, 0.5, 30),
    'gpt-5.6-luna': price(0.2, 0.02, 1.2, 0.25),
    'gpt-5.6-sol': price(4, 0.4, 20, 5),
    'gpt-5.6-terra': price(2, 0.2, 12, 2.5),
    'gpt-6-astra': price(10, 1, 50, 12.5),
    'gpt-6-luna': price(0.1, 0.01, 0.5, 0.125),
    'gpt-6-sol': price(2, 0.2, 10, 2.5),
    'gpt-6.1-sol': price(2, 0.1, 10, 2.5),
    'gpt-6.1-terra': price(1, 0.05, 5, 1.25),
    'gpt-6.2-astra': price(8, 0.4, 40, 10),
    'gpt-6.2-sol': price(2, 0.1, 10, 2.5),
    'gpt-6.3-astra': price(8, 0.4, 40, 10),
  },
  gemini: {
    'gemini-3.5-flash': price(1.5, 0.15, 9),
    'gemini-3.5-flash-lite': price(0.3, 0.03, 2.5),
    'gemini-3.6-flash': price(1.5, 0.15, 7.5),
    'gemini-3.7-flash': price(1.5, 0.15, 7.5),
    'gemini-3.8-flash': price(1.5, 0.15, 7.5),
    'gemini-4-argon': price(4, 0.2, 20),
    'gemini-4-carbon': price(4, 0.2, 20),
    'gemini-4-hydrogen': price(1.5, 0.075, 7.5),
    'gemini-4-neon': price(3, 0.15, 15),
  },
  kimi: {
    'kimi-k2.6': price(0.95, 0.16, 4),
    'kimi-k2.7-code': price(0.95, 0.19, 4),
    'kimi-k3': price(3, 0.3, 15),
    'kimi-k3.1-pro': price(2, 0.2, 10),
  },
  glm: {
    'glm-5.3': price(1.4, 0.26, 4.4),
    'glm-5.3-flash': price(0.15, 0.03, 0.5),
    'glm-5.4': price(1.4, 0.26, 4.4),
  },
};
