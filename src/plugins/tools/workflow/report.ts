import type { Finished } from '../../../core/journal';
import { bound, describeOutcome, resultLimit } from '../../../core/results';
import type { ToolContext } from '../../../core/tool';
import { oneLine, plural } from '../../../protocol/text';
import { valueOf } from './agent-calls';

export type Ending = { status: 'done'; json?: string; unanswered: number } | { status: 'failed' | 'stopped'; error: string };

interface Facts {
  name: string;
  ending: Ending;
  finished: Finished[];
  /** What thunks and stages threw. */
  dropped: string[];
  record: string;
}

const nameOf = ({ child }: Finished): string => `${child.id} (${child.label})`;
const list = (title: string, lines: string[]): string => (lines.length ? [title, ...lines].join('\n- ') : '');

/** Children that failed in the same way share a line. */
function failures(finished: Finished[]): string[] {
  const byCause = new Map<string, string[]>();
  for (const each of finished) {
    if (each.ended.outcome === 'done') continue;
    const cause = oneLine(describeOutcome(each.ended), 400);
    byCause.set(cause, [...(byCause.get(cause) ?? []), nameOf(each)]);
  }
  return [...byCause].map(([cause, names]) => `${names.join(', ')}${names.length > 1 ? ': each' : ''} ${cause}`);
}

const returned = (json: string): string => (json.startsWith('"') ? String(JSON.parse(json)) : json);

/** The script's value, then the harness's own account. A workflow in which no child succeeded has failed, whatever it returned. */
export function report(
  { conversation, agent, call }: ToolContext,
  { name, ending, finished, dropped, record }: Facts,
): { status: Ending['status']; text: string } {
  const done = finished.filter(({ ended }) => ended.outcome === 'done');
  const fruitless = ending.status === 'done' && finished.length > 0 && done.length === 0;
  const kept = (): string[] => done.map((each) => `${nameOf(each)}: ${JSON.stringify(valueOf(each.ended))}`);
  // Models print their findings instead of returning them, and the work is paid for.
  const salvage = (): string[] => [
    'The script returned nothing.',
    list('Its latest log lines:', conversation.state.runs.get(call)?.logs ?? []),
    list('Its agents answered:', kept()),
  ];
  const main =
    ending.status === 'done'
      ? [
          fruitless ? 'No agent of the workflow succeeded.' : '',
          ...(ending.json === undefined ? salvage() : [returned(ending.json)]),
        ]
      : [
          ending.status === 'stopped' ? `The workflow did not finish. ${ending.error}` : `The script failed. ${ending.error}`,
          list('These had finished, so do not run them again:', kept()),
        ];
  const unmerged = finished.filter(({ child, ended }) => ended.note && child.worktree?.state === 'kept');
  const account = [
    `[workflow ${name}: ${done.length} of ${plural(finished.length, 'agent')} done]`,
    ending.status === 'done' && ending.unanswered > 0
      ? `The script returned without waiting for ${plural(ending.unanswered, 'agent')}, so the value lacks that work.`
      : '',
    list('Failures:', [...failures(finished), ...dropped]),
    list(
      'Not merged:',
      unmerged.map((each) => `${nameOf(each)}: ${each.ended.note}`),
    ),
    finished.length ? record : '',
  ];
  // Each part is bounded by itself, so that a long value cannot push the failures out.
  const limit = resultLimit(conversation, agent);
  const tail = bound(conversation, account.filter(Boolean).join('\n'), Math.floor(limit * 0.4));
  const head = bound(conversation, main.filter(Boolean).join('\n'), limit - tail.length - 20);
  return { status: fruitless ? 'failed' : ending.status, text: `${head}\n\n${tail}` };
}
