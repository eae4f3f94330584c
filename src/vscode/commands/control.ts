// What the user can do to agents, whatever tools the model has.
import * as vscode from 'vscode';
import type { Conversation } from '../../core/conversation';
import { LEAD } from '../../protocol/state';
import { describeCall, statusOf } from '../../protocol/tree';
import { nameOf } from '../labels';
import { inform } from '../messages';
import { isWorking, runningJobs } from '../progress';
import type { Session, Target } from '../session';
import { choose, chooseAgent, chooseJob } from './choose';

const MOST_NAMED = 5;

/** The whole tree after a reload, or else one agent that failed or was stopped. */
export async function resume({ conversation }: Session, target?: Target): Promise<void> {
  const { state, log } = conversation;
  if (state.cutShort || log.suspended) return conversation.resume();
  const agent = await chooseAgent(conversation, target, {
    fits: (each) => ['stopped', 'failed'].includes(statusOf(state, each)),
    question: vscode.l10n.t('Which agent should go on?'),
    none: vscode.l10n.t('There is nothing to resume.'),
  });
  if (agent && !agent.open) await conversation.retry(agent.id);
}

export async function interrupt({ conversation }: Session, target?: Target): Promise<void> {
  const agent = await chooseAgent(conversation, target, {
    fits: ({ turn }) => turn !== undefined && !conversation.state.cutShort,
    question: vscode.l10n.t('Which agent should be interrupted?'),
    none: vscode.l10n.t('No agent is running.'),
  });
  if (!agent) return;
  const going = conversation.interrupt(agent.id);
  if (going.length === 0) return;
  const names = going.slice(0, MOST_NAMED).map(nameOf).join(', ') + (going.length > MOST_NAMED ? ', …' : '');
  const message = vscode.l10n.t('{0} was interrupted. Still running: {1}', nameOf(agent), names);
  void inform(message, vscode.l10n.t('Stop Them Too')).then((stop) => stop && conversation.stop(agent.id));
}

export async function stopSubtree({ conversation }: Session, target?: Target): Promise<void> {
  const agent = await chooseAgent(conversation, target, {
    fits: ({ open }) => open,
    question: vscode.l10n.t('Which agent should stop, with all that it started?'),
    none: vscode.l10n.t('No agent is running.'),
  });
  if (agent) conversation.stop(agent.id);
}

/** In every conversation of this window. */
export function stopAll({ harness, conversation }: Session): void {
  for (const each of harness.conversations()) if (each === conversation || isWorking(each)) each.stop();
}

export async function killJob({ conversation }: Session, target?: Target): Promise<void> {
  const job = await chooseJob(conversation, target, runningJobs(conversation));
  if (job) await conversation.jobs.kill(job.job);
}

async function chooseCall({ state, jobs }: Conversation): Promise<number | undefined> {
  const choices = [...state.agents.values()].flatMap((agent) =>
    [...agent.calls]
      .filter(([seq]) => jobs.canMove(seq))
      .map(([seq, call]) => ({ label: describeCall(call, state.cwd), description: nameOf(agent), value: seq })),
  );
  const none = vscode.l10n.t('Nothing is running in the foreground.');
  return choose(choices, vscode.l10n.t('What should go on in the background?'), none);
}

export async function moveToBackground({ conversation }: Session, target?: Target): Promise<void> {
  const child = target?.agent ? conversation.agent(target.agent) : undefined;
  const call = target?.call ?? child?.call ?? (await chooseCall(conversation));
  if (call !== undefined) conversation.jobs.move(call);
}

export async function sendToParent({ conversation }: Session, target?: Target): Promise<void> {
  const agent = await chooseAgent(conversation, target, {
    fits: ({ parent, lastEnd }) => parent !== undefined && lastEnd !== undefined,
    question: vscode.l10n.t('Whose result should go to its parent?'),
    none: vscode.l10n.t('No subagent has a result yet.'),
  });
  if (!agent) return;
  await conversation.sendToParent(agent.id);
  await vscode.commands.executeCommand('shoal.openAgent', { agent: agent.parent });
}

export async function compact({ conversation }: Session, target?: Target): Promise<void> {
  const agent = conversation.agent(target?.agent ?? LEAD);
  if (agent.turn !== undefined) return void inform(vscode.l10n.t('{0} is working. Compact it when it is idle.', nameOf(agent)));
  const options = { location: vscode.ProgressLocation.Window, title: vscode.l10n.t('Compacting the context') };
  const shrunk = await vscode.window.withProgress(options, () => conversation.compact(agent.id));
  if (!shrunk) void inform(vscode.l10n.t('There is nothing to compact yet.'));
}
