// How results are put to a model: truthful about the ending, and bounded by the reader's window.
import type { Draft, Evidence } from '../protocol/events';
import type { AgentState } from '../protocol/state';
import { parentOf } from '../protocol/tree';
import type { Conversation } from './conversation';
import type { ToolResult } from './tool';

const MOST_RESULT_CHARS = 60_000;
const MOST_CHILD_CHARS = 20_000;
const LEAST_CHARS = 1000;
/** At about four characters a token, a quarter of the window. */
const CHARS_PER_WINDOW_TOKEN = 1;
const LISTED = 8;

/** How long a result this agent can take, when `sharing` of them arrive together. */
export function resultLimit(conversation: Conversation, reader: AgentState, sharing = 1): number {
  const window = conversation.harness.findModel(reader.model)?.contextWindow ?? Infinity;
  return Math.max(LEAST_CHARS, Math.min(MOST_RESULT_CHARS, Math.floor((window * CHARS_PER_WINDOW_TOKEN) / sharing)));
}

/** Keeps the head and the tail, and puts the whole where `read` finds it. */
export function bound(conversation: Conversation, text: string, limit: number): string {
  if (text.length <= limit) return text;
  const path = conversation.log.save(text);
  const gap = `\n[… cut; all ${text.length} characters are in ${path} …]\n`;
  const room = limit - gap.length;
  return (text.slice(0, Math.floor(room * 0.8)) + gap + text.slice(-Math.floor(room * 0.2))).toWellFormed();
}

function some(items: string[], count = items.length): string {
  return items.slice(0, LISTED).join(', ') + (count > LISTED ? ` and ${count - LISTED} more` : '');
}

export function describeEvidence({ files, commands, refusals }: Evidence): string {
  const ran = commands
    .toReversed()
    .map(({ command, exitCode }) => `\`${command}\` (${exitCode === null ? 'no exit code' : `exit ${exitCode}`})`);
  const parts = [
    files.length ? `changed ${some(files)}` : `no files changed${ran.length ? ' by file tools' : ''}`,
    ran.length ? `ran${ran.length > 1 ? ', latest first,' : ''} ${some(ran)}` : 'no commands run',
    ...(refusals.length ? [`refused: ${some(refusals.map((refusal) => refusal.slice(0, 120)))}`] : []),
  ];
  return `[record: ${parts.join('; ')}]`;
}

/** Completes "Subagent a1 …". */
export function describeOutcome({ outcome, by, error }: Pick<Draft<'ended'>, 'outcome' | 'by' | 'error'>): string {
  switch (outcome) {
    case 'done':
      return 'is done.';
    case 'stopped':
      return `was stopped by ${by === undefined || by === 'user' ? 'the user' : by} before it finished.`;
    case 'failed':
      return `failed: ${error}`;
    case 'cut-off':
      return "was cut off at its model's output limit.";
    case 'empty':
      return 'ended without an answer.';
  }
}

function body(conversation: Conversation, child: AgentState, ended: Draft<'ended'>): string {
  const parent = parentOf(conversation.state, child) ?? child;
  const together = conversation.state.batchSizes.get(child.batch ?? 0);
  const limit = Math.min(MOST_CHILD_CHARS, resultLimit(conversation, parent, together) - 500);
  const whole = ended.value === undefined ? ended.text : JSON.stringify(ended.value);
  const text = whole.length > LEAST_CHARS ? bound(conversation, whole, limit) : whole;
  const partial = ended.outcome !== 'done' && text ? 'Its partial output:' : '';
  return [partial, text, ended.note, describeEvidence(ended.evidence)].filter(Boolean).join('\n');
}

/** For a call that waited for the child. */
export function childResult(conversation: Conversation, child: AgentState, ended: Draft<'ended'>): ToolResult {
  const text = body(conversation, child, ended);
  if (ended.outcome === 'done') return { text };
  return { error: true, stoppedBy: ended.by, text: `Subagent ${child.id} ${describeOutcome(ended)}\n${text}` };
}

export function stillRunning({ working }: AgentState, ending = ''): string {
  if (!working) return '';
  const first: string[] = [];
  for (const id of working) if (id !== ending && first.push(id) === LISTED) break;
  return first.length ? `\nStill running: ${some(first, working.size - Number(working.has(ending)))}` : '';
}

export function childNotice(conversation: Conversation, parent: AgentState, child: AgentState, ended: Draft<'ended'>): string {
  const others = stillRunning(parent, child.id);
  return `Subagent ${child.id} (${child.label}) ${describeOutcome(ended)}\n${body(conversation, child, ended)}${others}`;
}
