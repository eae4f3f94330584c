// `shoal doctor`: does this server do what Shoal needs?
import { setTimeout as sleep } from 'node:timers/promises';
import type { Conversation } from '../core/conversation';
import type { Harness } from '../core/harness';
import { describeOutcome } from '../core/results';
import { formatCost, formatTokens, inert, messageOf, plural } from '../protocol/text';
import { childrenOf } from '../protocol/tree';
import { checkStreaming, checkToolCalls } from '../system/models/probe';

const TURN_TIMEOUT_S = 180;
/** A server may take seconds to store a prefix. */
const CACHE_WRITE_MS = 6000;
const FAN_OUT =
  'This is a test. In one message, start exactly two subagents: one to work out 17 * 3 and one to work out 19 * 4, ' +
  'each without tools. When both have reported, reply with the two numbers.';

/** Works, but worse than it could. */
class Warning extends Error {}

async function answer(conversation: Conversation, message: string): Promise<void> {
  const timer = setTimeout(() => conversation.log.suspend(`No answer came within ${TURN_TIMEOUT_S} s.`), 1000 * TURN_TIMEOUT_S);
  const ended = await conversation.run(message).finally(() => clearTimeout(timer));
  if (ended.outcome !== 'done') throw new Error(`The lead ${describeOutcome(ended)}`);
}

async function checkFanOut(conversation: Conversation): Promise<string> {
  await answer(conversation, FAN_OUT);
  const children = childrenOf(conversation.state, conversation.lead);
  for (const { id } of children) {
    const ended = conversation.result(id);
    if (ended && ended.outcome !== 'done') throw new Error(`Subagent ${id} ${describeOutcome(ended)}`);
  }
  if (children.length < 2) throw new Error(`The model started ${plural(children.length, 'subagent')} when asked for two.`);
  if (children[0]?.batch !== children[1]?.batch) throw new Warning('two subagents reported, but were not started together');
  return 'two subagents started together and reported';
}

async function checkCaching(conversation: Conversation): Promise<string> {
  const { spent } = conversation.state;
  if (spent.cached === 0) {
    await sleep(CACHE_WRITE_MS);
    await answer(conversation, 'Reply with "ok".');
  }
  if (spent.cached === 0) throw new Warning('no cache hits were reported, so each step may be billed for the whole context');
  return `${Math.round((100 * spent.cached) / spent.input)}% of ${formatTokens(spent.input)} input tokens were cache hits`;
}

/** Prints a line for each check, and returns the exit code. */
export async function doctor(harness: Harness): Promise<number> {
  const print = (line: string): void => void process.stdout.write(`${inert(line)}\n`);
  await harness.plugins.loaded();
  const model = harness.model();
  print(`${model.name} at ${model.server}, with a window of ${formatTokens(model.contextWindow)} tokens`);
  const conversation = harness.create();
  conversation.setPreset('read-only');
  const checks = {
    streaming: () => checkStreaming(model),
    'tool calls': () => checkToolCalls(model),
    'fan-out': () => checkFanOut(conversation),
    caching: () => checkCaching(conversation),
  };
  let failed = false;
  for (const [name, check] of Object.entries(checks)) {
    let [verdict, detail] = ['-', 'not tried'];
    try {
      if (!failed) [verdict, detail] = ['ok', await check()];
    } catch (error) {
      failed = !(error instanceof Warning);
      [verdict, detail] = [failed ? 'FAIL' : 'warn', messageOf(error)];
    }
    print(`${verdict.padEnd(6)}${name.padEnd(12)}${detail}`);
  }
  if (!failed) {
    const cost = formatCost(conversation.state.spent);
    print(cost ? `The fan-out cost ${cost}.` : 'Its price is unknown, so limits.cost does not count it. A profile can give one.');
  }
  // Left behind, it would be what `shoal run --continue` picks up.
  await harness.delete(conversation.id);
  return failed ? 1 : 0;
}
