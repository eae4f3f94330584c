// The words and icons for agents, shared by the tree, the pickers and the notifications.
import * as vscode from 'vscode';
import type { AgentState, ConversationState } from '../protocol/state';
import type { Status } from '../protocol/tree';
import { agentName, statusName } from '../protocol/view/words';

export const STATUS_ICONS: Record<Status, [icon: string, colour?: string]> = {
  running: ['loading~spin'],
  waiting: ['bell-dot', 'list.warningForeground'],
  idle: ['circle-large-outline'],
  done: ['check', 'testing.iconPassed'],
  stopped: ['circle-slash'],
  failed: ['error', 'list.errorForeground'],
};

export const statusLabel = (status: Status): string => statusName(vscode.l10n, status);

export const nameOf = ({ id, label }: AgentState): string => agentName(vscode.l10n, id, label);

export const titleOf = ({ title }: Pick<ConversationState, 'title'>): string => title || vscode.l10n.t('New conversation');

/** Joins the facts that are there. */
export const facts = (...parts: (string | false | undefined)[]): string => parts.filter(Boolean).join(' · ');
