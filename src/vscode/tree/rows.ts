import { basename } from 'node:path';
import * as vscode from 'vscode';
import type { Conversation } from '../../core/conversation';
import { type ChangeSummary, summarizeChanges } from '../../protocol/changes';
import type { Run } from '../../protocol/runs';
import type { AgentState, ConversationState, JobState } from '../../protocol/state';
import { oneLine } from '../../protocol/text';
import { childrenOf, descendants, type Status, statusOf } from '../../protocol/tree';
import { facts, nameOf, STATUS_ICONS, statusLabel, titleOf } from '../labels';
import { isBlank, isWorking, runningJobs } from '../progress';
import type { Session } from '../session';
import { changesOf, doing, lineCounts, runsOn, tooltipOf, totalsOf, worktreeOf } from './agent-facts';
import { countDone, type Entry, group, isOver, paged, stateLook } from './groups';
import type { Look, Row } from './row';

/** More finished rows than this from before the user's last message fold into one, so that current work stays in sight. */
const MOST_EARLIER = 5;
const SECOND_LINE: Look = { label: '', icon: ['indent', 'disabledForeground'] };

/** The shown conversation's lead, and a row for each other one that is at work. */
export function rootRows({ conversation, harness }: Session): Row[] {
  const others = harness.conversations().filter((other) => other !== conversation && isWorking(other));
  const hidden = others.map(({ id, state }): Row => {
    const look = {
      label: titleOf(state),
      description: vscode.l10n.t('another conversation'),
      command: { command: 'shoal.history', arguments: [id] },
      ...stateLook(state.requests.size > 0 ? 'waiting' : 'running'),
    };
    return { id, target: {}, look };
  });
  return isBlank(conversation) ? hidden : [new Rows(conversation).agent(conversation.lead), ...hidden];
}

/** The rows of one conversation at one moment. */
class Rows {
  readonly #now = Date.now();
  readonly #state: ConversationState;
  /** By call. */
  readonly #jobs: Map<number, JobState>;
  readonly #withJobs: Set<string>;

  constructor(private readonly conversation: Conversation) {
    this.#state = conversation.state;
    this.#jobs = new Map([...this.#state.jobs.values()].map((job) => [job.call, job]));
    this.#withJobs = new Set(runningJobs(conversation).map(({ agent }) => agent));
  }

  agent(agent: AgentState, remark?: string): Row {
    const { conversation } = this;
    const id = `${conversation.id}/${agent.id}`;
    const status = statusOf(this.#state, agent);
    const active = this.#isActive(agent);
    const job = agent.call === undefined || this.#state.runs.has(agent.call) ? undefined : this.#jobs.get(agent.call);
    const news = facts(status !== 'done' && status !== 'idle' && status !== 'running' && statusLabel(status), remark);
    const changes = summarizeChanges(this.#state, { agent: agent.id });
    const totals = facts(
      totalsOf(conversation, agent, this.#now),
      active && doing(conversation, agent, this.#now),
      changesOf(changes),
    );
    const forked = childrenOf(this.#state, agent).some(({ mode }) => mode === 'detached');
    return {
      id: `${id}@${agent.openedAt}/${forked}`,
      target: { agent: agent.id, job: job?.job },
      look: {
        label: agent.parent ? nameOf(agent) : titleOf(this.#state),
        description: facts(news, worktreeOf(agent), !active && totals, runsOn(conversation, agent)),
        // One that only waits for its children is still at work.
        ...stateLook(active && status === 'idle' ? 'running' : status),
        flags: ['agent', 'forkable', job && 'job', ...this.#actions(agent, status, changes)],
        collapsed: !active && agent.parent !== undefined && agent.children.length === 0,
        command: { command: 'shoal.openAgent', arguments: [{ agent: agent.id }] },
      },
      children: () => [
        ...(active ? [this.#activity(id, agent, totals)] : []),
        ...this.#below(id, agent),
        ...(active || agent.children.length > 0 ? [] : this.#files(id, agent, changes)),
      ],
      tooltip: () => tooltipOf(conversation, agent),
    };
  }

  #isActive({ open }: AgentState): boolean {
    return open && !this.#state.cutShort;
  }

  #actions(agent: AgentState, status: Status, changes: ChangeSummary): NonNullable<Look['flags']> {
    const { jobs } = this.conversation;
    const family = [agent, ...descendants(this.#state, agent)];
    const holding = family.some((each) => this.#withJobs.has(each.id) || (each !== agent && this.#isActive(each)));
    const inRun = agent.call !== undefined && this.#state.runs.has(agent.call);
    return [
      this.#isActive(agent) && status !== 'idle' && 'interruptible',
      holding && 'holding',
      (holding || agent.open) && 'stoppable',
      agent.call !== undefined && !inRun && jobs.canMove(agent.call) && 'movable',
      (status === 'stopped' || status === 'failed') && 'resumable',
      agent.parent !== undefined && agent.mode === 'detached' && !agent.open && 'sendable',
      changes.files.length > 0 && 'changed',
      changes.canUndo && 'undoable',
      changes.canRedo && 'undone',
      agent.worktree?.state === 'kept' && 'kept',
    ];
  }

  #activity(parent: string, agent: AgentState, totals: string): Row {
    const look = {
      ...SECOND_LINE,
      description: totals,
      command: { command: 'shoal.openAgent', arguments: [{ agent: agent.id }] },
    };
    return {
      id: `${parent}/now`,
      target: {},
      look,
      tooltip: () => `${look.description}\n${tooltipOf(this.conversation, agent)}`,
    };
  }

  /** Children, runs and commands, in the order that they began. */
  #below(id: string, agent: AgentState): Row[] {
    const { runs, started } = this.#state;
    const own = <T extends { agent: string }>(all: Map<number, T>): T[] =>
      [...all.values()].filter((each) => each.agent === agent.id);
    const children = childrenOf(this.#state, agent).filter(({ call }) => call === undefined || !runs.has(call));
    const commands = own(this.#jobs).filter(({ call }) => !runs.has(call) && !started.has(call));
    const entries = [
      ...children.map((child) => ({ at: child.seq, ...this.#entry(child) })),
      ...own(runs).map((run) => ({ at: run.call, status: this.#runStatus(run), row: () => this.#run(id, run) })),
      ...commands.map((job) => ({ at: job.call, status: job.status, row: () => this.#job(id, job) })),
    ];
    entries.sort((a, b) => a.at - b.at);
    const isEarlier = (entry: (typeof entries)[number]): boolean =>
      !agent.parent && entry.at < this.#state.userTurn && isOver(entry);
    const earlier = entries.filter(isEarlier);
    if (earlier.length <= MOST_EARLIER) return paged(id, entries);
    const [key, rest] = [`${id}/earlier`, entries.filter((entry) => !isEarlier(entry))];
    return [group(key, vscode.l10n.t('Earlier'), earlier, () => paged(key, earlier), true), ...paged(id, rest)];
  }

  #entry(agent: AgentState, remark?: string): Entry {
    const status = statusOf(this.#state, agent);
    return { status: status === 'idle' ? 'running' : status, row: () => this.agent(agent, remark) };
  }

  #files(parent: string, agent: AgentState, { files }: ChangeSummary): Row[] {
    const entries = files.map((file): Entry => {
      const target = { agent: agent.id, path: file.path };
      const look: Look = {
        label: oneLine(basename(file.path), 200),
        description: file.undone ? vscode.l10n.t('undone') : lineCounts(file),
        file: file.path,
        flags: [!file.unmerged && (file.undone ? 'undone' : 'undoable')],
        command: { command: 'shoal.showChanges', arguments: [target] },
      };
      return { status: 'done', row: () => ({ id: `${parent}/file/${file.unmerged}/${file.path}`, target, look }) };
    });
    return paged(`${parent}/files`, entries);
  }

  #job(parent: string, { job, agent, call, label, status }: JobState): Row {
    const look: Look = {
      label,
      description: facts(job, statusLabel(status)),
      icon: status === 'running' ? ['terminal'] : STATUS_ICONS[status],
      flags: ['job', 'forkable', status === 'running' && 'killable'],
      command: { command: 'shoal.showJob', arguments: [{ job }] },
    };
    return { id: `${parent}/${job}`, target: { agent, job, seq: call }, look };
  }

  #runStatus({ status }: Run): Status {
    if (status === undefined) return this.#state.cutShort ? 'stopped' : 'running';
    if (status === 'done' || status === 'complete') return 'done';
    return status === 'stopped' ? 'stopped' : 'failed';
  }

  #run(parent: string, run: Run): Row {
    const { agent, call, start } = run;
    const id = `${parent}/run${call}`;
    const status = this.#runStatus(run);
    const job = this.#jobs.get(call)?.job;
    const members = (this.#state.started.get(call) ?? []).map((child) => this.conversation.agent(child));
    const progress =
      start.kind === 'ralph'
        ? vscode.l10n.t('round {0} of {1}', Math.max(1, run.rounds.length), start.maxRounds)
        : countDone(members.map((member) => this.#entry(member)));
    const running = status === 'running';
    const command = { command: 'shoal.openAgent', arguments: [{ agent, call }] };
    return {
      id: `${id}@${running}`,
      target: { agent, call, seq: call, job },
      look: {
        label: oneLine(start.kind === 'ralph' ? start.objective : start.name, 80),
        description: facts(start.kind, !running && facts(runEnding(run) ?? statusLabel(status), progress)),
        ...stateLook(status),
        flags: [
          'forkable',
          job !== undefined && 'job',
          running && (job ? 'killable' : 'interruptible'),
          this.conversation.jobs.canMove(call) && 'movable',
        ],
        collapsed: !running,
        command,
      },
      children: () => [
        ...(running ? [{ id: `${id}/now`, target: {}, look: { ...SECOND_LINE, description: progress, command } }] : []),
        ...(start.kind === 'ralph' ? this.#rounds(id, run, members) : this.#phases(id, members)),
      ],
    };
  }

  #rounds(id: string, { rounds }: Run, members: AgentState[]): Row[] {
    const entries = members.map((member) => {
      const check = rounds.find((round) => round?.agent === member.id)?.check;
      return this.#entry(member, check && (check.passed ? vscode.l10n.t('check passed') : vscode.l10n.t('check failed')));
    });
    return paged(id, entries);
  }

  #phases(id: string, members: AgentState[]): Row[] {
    const phases = new Map<string | undefined, Entry[]>();
    for (const member of members) {
      if (!phases.has(member.phase)) phases.set(member.phase, []);
      phases.get(member.phase)?.push(this.#entry(member));
    }
    return [...phases].flatMap(([phase, entries]) => {
      if (phase === undefined) return paged(id, entries);
      const key = `${id}/phase/${phase}`;
      return group(key, oneLine(phase, 80), entries, () => paged(key, entries), entries.every(isOver));
    });
  }
}

function runEnding({ status }: Run): string | undefined {
  if (status === 'blocked') return vscode.l10n.t('blocked');
  if (status === 'out of rounds') return vscode.l10n.t('out of rounds');
  return status === 'no progress' ? vscode.l10n.t('no progress') : undefined;
}
