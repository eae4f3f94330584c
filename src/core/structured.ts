// A child that owes a value gives it through a tool, or, on a backend that does not have our tools, as its final text.
import { runInNewContext } from 'node:vm';
import * as z from 'zod';
import type { Draft } from '../protocol/events';
import { isTooDeep, TOO_DEEP } from '../protocol/nesting';
import type { AgentState } from '../protocol/state';
import { clip, messageOf } from '../protocol/text';
import { aside, type Log } from './log';
import type { TurnEnd } from './provider';
import type { Tool } from './tool';

type Schema = Record<string, unknown>;

export const STRUCTURED_OUTPUT = 'structured_output';
const MISSES = 'structured-misses';
const MOST_MISSES = 5;
const MOST_MATCHING_MS = 300;

/** What is wrong with the value, if anything. Throws if the schema itself is unusable. */
export async function violations(schema: Schema, value: unknown): Promise<string | undefined> {
  if (isTooDeep(value)) return `The value ${TOO_DEEP}.`;
  const { Validator } = await import('@cfworker/json-schema');
  // The validator annotates the schema that it is given.
  const validator = new Validator(structuredClone(schema), '2020-12', false);
  const validate = (): string | undefined => {
    const { valid, errors } = validator.validate(value);
    return valid
      ? undefined
      : clip(errors.map(({ instanceLocation, error }) => `${instanceLocation}: ${error}`).join('\n'), 2000);
  };
  if (!/"(pattern|patternProperties|format)"/.test(JSON.stringify(schema))) return validate();
  try {
    // A regular expression can take for ever, and only this timeout interrupts one.
    return runInNewContext('validate()', { validate }, { timeout: MOST_MATCHING_MS }) as string | undefined;
  } catch (error) {
    if ((error as { code?: string }).code !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error;
    return 'A pattern of the schema takes too long on this value.';
  }
}

function misses(agent: AgentState): { count: number; last?: string } {
  return (agent.records.get(MISSES) as { count: number; last: string } | undefined) ?? { count: 0 };
}

function miss(agent: AgentState, last: string): Draft {
  return { type: 'record', agent: agent.id, name: MISSES, data: { count: misses(agent).count + 1, last } };
}

/** Set once the agent has run out of tries. */
export function exhausted(agent: AgentState): TurnEnd | undefined {
  const { count, last } = misses(agent);
  if (count < MOST_MISSES || agent.firstEnd !== undefined) return undefined;
  return { outcome: 'failed', error: `It gave no result that fits the schema in ${MOST_MISSES} tries. ${last}` };
}

export function structuredOutput(schema: Schema): Tool {
  const wrapped = schema.type !== 'object';
  // References start from the top of the parameters.
  const { $defs, definitions, ...inner } = schema;
  return {
    name: STRUCTURED_OUTPUT,
    description: 'Give your final result. Call it once, when the task is done.',
    effect: 'none',
    input: z.unknown(),
    parameters: wrapped ? { type: 'object', properties: { value: inner }, required: ['value'], $defs, definitions } : schema,
    async run(input, { conversation: { log }, agent }) {
      const value = wrapped ? (input as { value?: unknown } | null)?.value : input;
      const wrong = value === undefined ? 'Put the result in "value".' : await violations(schema, value);
      log.append(wrong ? miss(agent, wrong) : { type: 'value', agent: agent.id, value });
      return wrong ? { error: true, text: `That does not fit the schema. Fix this and call again:\n${wrong}` } : 'Accepted.';
    },
  };
}

export function howToAnswer(schema: Schema, native: boolean): string {
  if (native) return `Give your result by calling ${STRUCTURED_OUTPUT}; nothing else is read.`;
  return `Your final message must be only a JSON value that fits this JSON Schema:\n${JSON.stringify(schema)}`;
}

/** For an agent that has finished without its value: takes the value from its text, or else asks it again. */
export async function demandValue(log: Log, agent: AgentState, schema: Schema, native: boolean): Promise<void> {
  const json = [...agent.text.matchAll(/```(?:json)?\s*\n([^]*?)```/g)].at(-1)?.[1] ?? agent.text;
  let wrong: string | undefined;
  try {
    const value: unknown = JSON.parse(json);
    wrong = await violations(schema, value);
    if (!wrong) return void log.append({ type: 'value', agent: agent.id, value });
  } catch (error) {
    wrong = native ? `${STRUCTURED_OUTPUT} was not called.` : `The answer is not JSON: ${messageOf(error)}`;
  }
  const again: Draft = { ...aside(agent.id, `${wrong}\n${howToAnswer(schema, native)}`), wake: 'now' };
  log.append(miss(agent, wrong), ...(misses(agent).count + 1 < MOST_MISSES && agent.halt === undefined ? [again] : []));
}
