// A command acts on its target or, from the palette, asks which one is meant.
import * as vscode from 'vscode';
import type { Conversation } from '../../core/conversation';
import type { AgentState, JobState } from '../../protocol/state';
import { statusOf } from '../../protocol/tree';
import { facts, nameOf, STATUS_ICONS, statusLabel } from '../labels';
import { inform, withoutIcons } from '../messages';
import type { Target } from '../session';

export interface Choice<T> extends vscode.QuickPickItem {
  value: T;
}

/** Labels may come from a model. `none` is said when there is nothing to choose. */
export async function choose<T>(choices: Choice<T>[], placeHolder: string, none: string): Promise<T | undefined> {
  if (choices.length === 0) return void inform(none);
  const items = choices.map((choice) => ({ ...choice, label: withoutIcons(choice.label) }));
  return (await vscode.window.showQuickPick(items, { placeHolder, matchOnDescription: true }))?.value;
}

export async function chooseAgent(
  conversation: Conversation,
  target: Target | undefined,
  { fits, question, none }: { fits(agent: AgentState): boolean; question: string; none: string },
): Promise<AgentState | undefined> {
  if (target?.agent) return conversation.agent(target.agent);
  const { state } = conversation;
  const choices = [...state.agents.values()].filter(fits).map((agent) => {
    const status = statusOf(state, agent);
    const iconPath = new vscode.ThemeIcon(STATUS_ICONS[status][0]);
    return { label: nameOf(agent), description: facts(agent.id, statusLabel(status)), iconPath, value: agent };
  });
  return choose(choices, question, none);
}

export async function chooseJob(
  conversation: Conversation,
  target: Target | undefined,
  jobs: JobState[],
): Promise<JobState | undefined> {
  if (target?.job) return conversation.jobs.get(target.job);
  const choices = jobs.map((job) => ({ label: job.label, description: facts(job.job, statusLabel(job.status)), value: job }));
  return choose(choices, vscode.l10n.t('Which job?'), vscode.l10n.t('There is no such job in this conversation.'));
}
