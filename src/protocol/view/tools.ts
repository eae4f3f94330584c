import stripAnsi from 'strip-ansi';
import type { Details } from '../events';
import { callFailed } from '../outcomes';
import type { AgentState, JobState } from '../state';
import { clip, inert, shortPath } from '../text';
import type { ToolItem } from './chat';
import type { Source } from './source';
import type { CallEntry } from './transcript';

const MOST_DETAIL_CHARS = 60_000;
const MOST_DIFFS = 20;
const MOST_PATCH_CHARS = 4000;
const TAIL_LINES = 4;
const TAIL_CHARS = 600;
const FILE_TOOLS = ['read', 'write', 'edit'];

const plain = (output: string): string => inert(stripAnsi(output));

/** A call's input as lines of `name: value`, which read better than JSON with its escapes. */
function describeInput(args: string): string {
  try {
    return Object.entries(JSON.parse(args) as object)
      .map(([name, value]) => `${name}: ${typeof value === 'string' ? value : JSON.stringify(value)}`)
      .join('\n');
  } catch {
    return args;
  }
}

function stateOf({ state }: Source, agent: AgentState, { seq, result }: CallEntry, job?: JobState): ToolItem['state'] {
  if (job) return job.status === 'running' && state.cutShort ? 'stopped' : job.status;
  if (result?.refused) return 'refused';
  if (result) return callFailed({ error: result.error !== undefined, details: result.details }) ? 'failed' : 'done';
  if (!agent.calls.has(seq)) return 'done';
  if (state.cutShort) return 'stopped';
  return agent.asking > 0 && [...state.requests.values()].some(({ call }) => call === seq) ? 'waiting' : 'running';
}

function diffsOf({ state }: Source, agent: AgentState, details: Details | undefined): ToolItem['diffs'] {
  return (details?.kind === 'diff' ? details.files : []).slice(0, MOST_DIFFS).map((file) => ({
    ...file,
    path: shortPath(file.path, agent.worktree?.cwd ?? state.cwd),
    patch: clip(file.patch, MOST_PATCH_CHARS),
    undone: state.changes.get(file.change ?? 0)?.undone ?? false,
  }));
}

export function toolItem(source: Source, agent: AgentState, entry: CallEntry, job: JobState | undefined): ToolItem {
  const { seq, name, subject, result } = entry;
  const key = `c${seq}`;
  const state = stateOf(source, agent, entry, job);
  const running = state === 'running';
  const open = source.open.has(key);
  const jobEnd = job?.end === undefined ? undefined : source.read<'job-end'>(job.end);
  const details = jobEnd?.details ?? result?.details;
  const output = (): string =>
    (running ? source.tail(seq) : (jobEnd ?? (result && source.read<'result'>(result.seq)))?.text) ?? '';
  const tail = running && !open ? plain(source.tail(seq).slice(-TAIL_CHARS)).trimEnd() : '';
  return {
    kind: 'tool',
    key,
    seq,
    name,
    subject,
    path: FILE_TOOLS.includes(name) && subject && !subject.endsWith('…') ? subject : undefined,
    state,
    error: result?.error,
    diffs: diffsOf(source, agent, details),
    command:
      details?.kind === 'command'
        ? { exitCode: details.exitCode, scope: details.scope, outputFile: details.outputFile }
        : undefined,
    tail: tail.split('\n').slice(-TAIL_LINES).join('\n') || undefined,
    movable: running && source.canMove(seq),
    job: running ? job?.job : undefined,
    detail: open
      ? {
          input: clip(describeInput(source.read<'output'>(seq).call?.args ?? ''), MOST_DETAIL_CHARS),
          output: plain(clip(output(), MOST_DETAIL_CHARS)),
        }
      : undefined,
  };
}
