// Everything in which model servers differ. The code that talks to them reads this table, and names no vendor.

import { LIST_PRICES, type Price } from './model-prices';

export interface ModelTraits {
  contextWindow: number;
  images?: boolean;
  efforts?: readonly string[];
  price?: Price;
}

export interface Server extends ModelTraits {
  label: string;
  baseUrl?: string;
  /** Where its keys are made. A server that has this page needs a key. */
  keyPage?: string;
  /** A variable that holds a key for `baseUrl`, and for no other URL. */
  keyVariable?: string;
  /** At an unknown URL, a model with such an id is spoken to in this dialect. */
  modelIds?: RegExp;
  /** What differs by model id. The first match counts. */
  models?: [RegExp, Partial<ModelTraits>][];
  /** By model id. They hold at `baseUrl` only. */
  prices?: Record<string, Price>;
  api?: 'chat' | 'responses';
  /** The default is `max_tokens`. */
  outputCap?: 'max_completion_tokens';
  /** Added to every Chat Completions request. */
  fields?: object;
  /** The fields that ask for an effort. The default is `reasoning_effort`. */
  effortFields?: (effort: string) => object;
  /** It takes `prompt_cache_key`. */
  cacheKey?: boolean;
  /** Every assistant message needs `reasoning_content`; this stands in where there is none. */
  noReasoning?: string;
  /** It refuses an empty `content` beside tool calls. */
  omitsEmptyContent?: boolean;
  /** Goes on the first call of a message that this model did not sign. */
  noSignature?: object;
  /** JSON Schema keywords that it refuses. */
  refusedKeywords?: readonly string[];
  /** It refuses a schema property without a `type`. */
  needsTypes?: boolean;
  /** How many times `stallSeconds` a healthy reply may stay silent. */
  patience?: number;
  /** What `price` is multiplied by, at `baseUrl`, at this moment. */
  discount?: (at: Date) => number;
  /** Shown when the user is asked for the context window. */
  windowHint?: string;
}

const LOW_TO_HIGH = ['low', 'medium', 'high'];
const LOW_HIGH_MAX = ['low', 'high', 'max'];
const LOCAL = { price: { input: 0, output: 0 }, patience: 5 };

function deepSeekDiscount(at: Date): number {
  const [day, hour] = [at.getUTCDay(), at.getUTCHours()];
  const peak = day >= 1 && day <= 5 && ((hour >= 1 && hour < 4) || (hour >= 6 && hour < 10));
  return peak ? 1 : 0.5;
}

const table = {
  deepseek: {
    label: 'DeepSeek',
    baseUrl: 'https://api.deepseek.com',
    keyPage: 'https://platform.deepseek.com/api_keys',
    keyVariable: 'DEEPSEEK_API_KEY',
    modelIds: /^deepseek-/i,
    contextWindow: 1_048_576,
    efforts: ['none', 'low', 'high', 'max'],
    models: [
      [/^deepseek-(v4-)?flash/, { images: true, price: { input: 0.3, cached: 0.006, output: 1.2 } }],
      [/^deepseek-v4-pro$/, { efforts: ['none', 'high', 'max'], price: { input: 1.32, cached: 0.044, output: 3.96 } }],
    ],
    // Without thinking, its default cap of 8K tokens would cut a long file short.
    effortFields: (effort) =>
      effort === 'none' ? { thinking: { type: 'disabled' }, max_tokens: 65_536 } : { reasoning_effort: effort },
    noReasoning: '',
    discount: deepSeekDiscount,
  },
  openai: {
    label: 'OpenAI',
    baseUrl: 'https://api.openai.com/v1',
    keyPage: 'https://platform.openai.com/api-keys',
    modelIds: /^(gpt-(?!oss)|o\d)/i,
    api: 'responses',
    contextWindow: 272_000,
    images: true,
    efforts: LOW_TO_HIGH,
    models: [
      [/^gpt-4/, { contextWindow: 128_000, efforts: [] }],
      [/^gpt-5\.[2-5]-pro/, { efforts: ['medium', 'high', 'xhigh'] }],
      [/^gpt-5\.[2-5]/, { efforts: [...LOW_TO_HIGH, 'xhigh'] }],
      [/^gpt-(5\.6|6)/, { efforts: [...LOW_TO_HIGH, 'xhigh', 'max'] }],
    ],
    prices: LIST_PRICES.openai,
    outputCap: 'max_completion_tokens',
    cacheKey: true,
    patience: 5,
  },
  openrouter: {
    label: 'OpenRouter',
    baseUrl: 'https://openrouter.ai/api/v1',
    keyPage: 'https://openrouter.ai/keys',
    contextWindow: 128_000,
    efforts: LOW_TO_HIGH,
    effortFields: (effort) => ({ reasoning: { effort } }),
    patience: 3,
  },
  gemini: {
    label: 'Gemini',
    baseUrl: 'https://generativelanguage.googleapis.com/v1beta/openai',
    keyPage: 'https://aistudio.google.com/apikey',
    modelIds: /^(models\/)?gemini-/i,
    contextWindow: 1_048_576,
    images: true,
    efforts: LOW_TO_HIGH,
    prices: LIST_PRICES.gemini,
    noSignature: { google: { thought_signature: 'skip_thought_signature_validator' } },
    refusedKeywords: ['$schema', 'additionalProperties', 'propertyNames', 'const'],
    patience: 3,
  },
  qwen: {
    label: 'Qwen (DashScope)',
    baseUrl: 'https://dashscope-intl.aliyuncs.com/compatible-mode/v1',
    keyPage: 'https://modelstudio.console.alibabacloud.com',
    modelIds: /^qwen[\w.-]*$/,
    contextWindow: 128_000,
    efforts: ['none', 'high'],
    models: [[/^qwen(3\.[6-8]|4)-(max|plus|flash)/, { contextWindow: 1_000_000 }]],
    effortFields: (effort) => ({ enable_thinking: effort !== 'none' }),
  },
  kimi: {
    label: 'Kimi (Moonshot)',
    baseUrl: 'https://api.moonshot.ai/v1',
    keyPage: 'https://platform.moonshot.ai/console/api-keys',
    modelIds: /^(kimi|moonshot)-/i,
    contextWindow: 262_144,
    models: [
      [/^kimi-k3/, { contextWindow: 1_048_576, images: true, efforts: LOW_HIGH_MAX }],
      [/^kimi-k2\.[67]/, { images: true }],
    ],
    prices: LIST_PRICES.kimi,
    noReasoning: ' ',
    omitsEmptyContent: true,
    needsTypes: true,
  },
  glm: {
    label: 'GLM (Z.ai)',
    baseUrl: 'https://api.z.ai/api/paas/v4',
    keyPage: 'https://z.ai/manage-apikey/apikey-list',
    modelIds: /^glm-/i,
    contextWindow: 128_000,
    // These cannot stop thinking. Older ones take no effort.
    models: [[/^glm-5\.[34]/, { contextWindow: 1_000_000, efforts: LOW_HIGH_MAX }]],
    prices: LIST_PRICES.glm,
    fields: { tool_stream: true, thinking: { type: 'enabled', clear_thinking: false } },
  },
  ollama: {
    ...LOCAL,
    label: 'Ollama',
    baseUrl: 'http://localhost:11434/v1',
    // It drops old messages without a word, so the guess must be its smallest default.
    contextWindow: 4096,
    windowHint: 'OLLAMA_CONTEXT_LENGTH',
  },
  lmstudio: { ...LOCAL, label: 'LM Studio', baseUrl: 'http://localhost:1234/v1', contextWindow: 32_768 },
  vllm: { ...LOCAL, label: 'vLLM', baseUrl: 'http://localhost:8000/v1', contextWindow: 32_768, windowHint: '--max-model-len' },
  llamacpp: {
    ...LOCAL,
    label: 'llama.cpp',
    baseUrl: 'http://localhost:8080/v1',
    contextWindow: 32_768,
    windowHint: '--ctx-size',
    refusedKeywords: ['pattern', 'maxLength'],
  },
  generic: { label: 'OpenAI-compatible', contextWindow: 128_000 },
} satisfies Record<string, Server>;

export type ServerName = keyof typeof table;
export const SERVERS: Record<ServerName, Server> = table;
export const SERVER_NAMES = Object.keys(table) as [ServerName, ...ServerName[]];

/** What a user who has set nothing up is offered. The first is the default. */
export const STOCK = { preset: 'deepseek', models: ['deepseek-flash', 'deepseek-v4-pro'] } as const;
