import * as vscode from 'vscode';
import type { Conversation } from '../../core/conversation';
import type { UserMessage } from '../../core/user-message';
import { type AgentState, LEAD } from '../../protocol/state';
import { selectionAttachment } from '../chat/attachments';
import { askTask } from '../prompts';
import type { Session, Target } from '../session';
import { choose } from './choose';

type Rights = vscode.QuickPickItem & { readOnly: boolean };

function selection(): UserMessage['attachments'] {
  const editor = vscode.window.activeTextEditor;
  if (!editor || editor.selection.isEmpty) return undefined;
  return [selectionAttachment(editor.document, editor.selection)];
}

async function choosePoint(conversation: Conversation, agent: AgentState): Promise<number | undefined> {
  const points = await conversation.contexts.forkPoints(agent);
  if (points.length === 0) return Infinity;
  const choices = points.reverse().map(({ seq, role, label }, k) => ({
    label: label || '…',
    description: k === 0 ? vscode.l10n.t('latest') : undefined,
    iconPath: new vscode.ThemeIcon(role === 'user' ? 'account' : 'sparkle'),
    value: seq,
  }));
  return choose(choices, vscode.l10n.t('The subagent will know everything up to this point, and nothing later'), '');
}

/** One box takes the task, and its two rows choose the rights. */
function taskBox(attached: string | undefined): vscode.QuickPick<Rights> {
  const picker = vscode.window.createQuickPick<Rights>();
  const description = attached && vscode.l10n.t('with {0}', attached);
  picker.title = vscode.l10n.t('Fork subagent from here');
  // With the same label, typing cannot put one row above the other.
  const row = { label: vscode.l10n.t('Start'), description, alwaysShow: true };
  picker.items = [
    { ...row, detail: vscode.l10n.t('With the same rights as its parent'), readOnly: false },
    { ...row, detail: vscode.l10n.t('Read-only: it cannot change any file'), readOnly: true },
  ];
  return picker;
}

export async function forkFromHere({ conversation }: Session, target?: Target): Promise<void> {
  // A button in the chat or the tree names an agent; the palette and the editor's menu do not.
  const attachments = target?.agent ? undefined : selection();
  const parent = conversation.agent(target?.agent ?? LEAD);
  const at = target?.seq ?? (await choosePoint(conversation, parent));
  if (at === undefined) return;
  const box = taskBox(attachments?.[0]?.label);
  askTask(box, (prompt) =>
    conversation.fork({ parent: parent.id, at, prompt, readOnly: box.selectedItems[0]?.readOnly ?? true, attachments }),
  );
}
