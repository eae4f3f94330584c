// What a round is told, and what it must answer.
import type { Handoff, Round } from '../../../protocol/run-events';
import { clip } from '../../../protocol/text';

const MOST_SUMMARY_CHARS = 4000;
const MOST_ITEM_CHARS = 500;
const MOST_ITEMS = 20;
const MOST_TRIED = 60;

const strings = (description: string): object => ({ type: 'array', items: { type: 'string' }, description });

export const HANDOFF_SCHEMA = {
  type: 'object',
  properties: {
    status: {
      type: 'string',
      enum: ['continue', 'complete', 'blocked'],
      description: 'complete only if you have verified the whole objective; blocked if no later round could get further',
    },
    summary: { type: 'string', description: 'What you did, and how things stand' },
    evidence: strings('What you ran or saw that shows it'),
    nextSteps: strings('What the next round should do'),
    tried: strings('Approaches of this round that did not work, and why'),
    blocker: { type: 'string', description: 'When blocked: what only the user can provide' },
  },
  required: ['status', 'summary', 'evidence', 'nextSteps'],
  if: { properties: { status: { const: 'blocked' } } },
  then: { required: ['blocker'], properties: { blocker: { pattern: '\\S' } } },
};

/** Bounds a round's handoff, and adds what earlier rounds tried, which a round would otherwise have to remember to copy. */
export function carryForward({ status, summary, evidence, nextSteps, tried = [], blocker }: Handoff, earlier?: Handoff): Handoff {
  const some = (items: string[]): string[] => items.slice(0, MOST_ITEMS).map((item) => clip(item, MOST_ITEM_CHARS));
  const known = earlier?.tried ?? [];
  return {
    status,
    summary: clip(summary, MOST_SUMMARY_CHARS),
    evidence: some(evidence),
    nextSteps: some(nextSteps),
    tried: [...new Set([...known, ...some(tried.filter((item) => !known.includes(item)))])].slice(-MOST_TRIED),
    blocker: blocker ? clip(blocker, MOST_SUMMARY_CHARS) : undefined,
  };
}

export function describeHandoff({ status, summary, evidence, nextSteps, tried = [], blocker }: Handoff): string {
  const list = (title: string, items: string[]): string[] => (items.length ? [[`${title}:`, ...items].join('\n- ')] : []);
  return [
    `Status: ${status}`,
    `Summary: ${summary}`,
    ...(blocker ? [`Blocker: ${blocker}`] : []),
    ...list('Evidence', evidence),
    ...list('Next steps', nextSteps),
    ...list('Tried so far', tried),
  ].join('\n');
}

export function describeCheck(command: string, { passed, output }: NonNullable<Round['check']>): string {
  return passed ? `The check \`${command}\` passed.` : `The check \`${command}\` failed:\n${output}`;
}

interface Situation {
  objective: string;
  round: number;
  maxRounds: number;
  check?: string;
  previous?: Round;
  corrections: string[];
}

export function briefFor({ objective, round, maxRounds, check, previous, corrections }: Situation): string {
  const parts = [
    `Round ${round} of at most ${maxRounds}. Each round is a fresh agent, and the workspace is the only memory: look at it first, since it outranks any handoff. Get as far as you can yourself, verify it, and hand off. Do not start another loop.`,
    `# Objective\n${objective}`,
    check && `It counts as complete only when \`${check}\` passes, which Shoal runs after each round. Do not weaken that check.`,
    previous?.handoff && `# Handoff from round ${previous.round}\n${describeHandoff(previous.handoff)}`,
    check && previous?.check && describeCheck(check, previous.check),
    corrections.length > 0 &&
      `# From the user, since the loop began\nFollow what concerns this objective, and leave the rest to others.\n\n${corrections.join('\n\n')}`,
  ];
  return parts.filter(Boolean).join('\n\n');
}
