// Children that started together, a workflow and a ralph loop are each one card.
import { addSpending } from '../accounts';
import type { Run } from '../runs';
import { type AgentState, type JobState, noSpending } from '../state';
import { clip } from '../text';
import { elapsedMs, subtree } from '../tree';
import type { Card, Group, RunView } from './chat';
import { group, isAtWork } from './rows';
import type { Source } from './source';
import { type CallEntry, firstLine } from './transcript';

const MOST_RESULT_CHARS = 20_000;

export function card(source: Source, key: string, agents: AgentState[], groups = [group(source, `${key}/`, agents)]): Card {
  const { state } = source;
  const startedAt = agents[0]?.createdAt ?? 0;
  const busy = agents.filter((agent) => isAtWork(source, agent));
  // Each bar is as long as its agent worked, so one that is woken hours later does not squeeze the others.
  const reach = (agent: AgentState): number => agent.createdAt - startedAt + elapsedMs(state, agent, agent.openedAt);
  const leader = busy.toSorted((a, b) => reach(b) - b.openedAt - (reach(a) - a.openedAt))[0];
  return {
    kind: 'card',
    key,
    groups,
    startedAt,
    elapsedMs: leader ? reach(leader) : agents.reduce((most, agent) => Math.max(most, reach(agent)), 0),
    since: leader?.openedAt,
    spent: agents.flatMap((agent) => subtree(state, agent)).reduce((sum, { spent }) => addSpending(sum, spent), noSpending()),
  };
}

export const runKey = (call: number): string => `run${call}`;

export function runCard(source: Source, run: Run, call: CallEntry, agents: AgentState[], job: JobState | undefined): Card {
  const key = runKey(run.call);
  const phases = new Set([undefined, ...run.phases, ...agents.map(({ phase }) => phase)]);
  const groups = [...phases].flatMap((phase, k): Group[] => {
    const members = agents.filter((agent) => agent.phase === phase);
    return members.length > 0 || phase !== undefined ? [group(source, `${key}/${k}`, members, phase)] : [];
  });
  const shown = new Set(groups.flatMap(({ rows }) => rows.map((row) => row.key)));
  return { ...card(source, key, agents, groups), run: runView(source, key, run, call, job, shown) };
}

function runView(source: Source, key: string, run: Run, call: CallEntry, job: JobState | undefined, shown: Set<string>): RunView {
  const { start } = run;
  const end = job ? job.end : call.result?.seq;
  const result = (): string | undefined =>
    end ? clip(source.read<'result' | 'job-end'>(end).text, MOST_RESULT_CHARS) : undefined;
  const running = end === undefined && !source.state.cutShort;
  return {
    ...(start.kind === 'workflow'
      ? { kind: 'workflow', title: start.name, description: start.description }
      : { kind: 'ralph', title: clip(start.objective, 500), maxRounds: start.maxRounds, check: start.check }),
    status: run.status,
    running,
    rounds: run.rounds.filter(({ agent }) => shown.has(agent)),
    lastLog: running ? run.logs.at(-1) : undefined,
    movable: source.canMove(run.call) ? run.call : undefined,
    job: running ? job?.job : undefined,
    error: job?.status === 'failed' ? firstLine(result() ?? '') : call.result?.error,
    detail: source.open.has(key)
      ? { script: start.kind === 'workflow' ? start.script : undefined, logs: [...run.logs], result: result() }
      : undefined,
  };
}
