import * as vscode from 'vscode';
import type { Conversation } from '../../core/conversation';
import type { UserMessage } from '../../core/user-message';
import { type AgentState, LEAD } from '../../protocol/state';
import { selectionAttachment } from '../chat/attachments';
import { showError } from '../messages';
import type { Session, Target } from '../session';
import { choose } from './choose';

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

/** One box takes the task, and its two rows choose the rights. It stays open if the start fails, so that the text is not lost. */
function askTask(attached: string | undefined, start: (prompt: string, readOnly: boolean) => Promise<void>): void {
  const picker = vscode.window.createQuickPick<vscode.QuickPickItem & { readOnly: boolean }>();
  const description = attached && vscode.l10n.t('with {0}', attached);
  picker.title = vscode.l10n.t('Fork subagent from here');
  picker.placeholder = vscode.l10n.t('What should the subagent do?');
  picker.ignoreFocusOut = true;
  // With the same label, typing cannot put one row above the other.
  const row = { label: vscode.l10n.t('Start'), description, alwaysShow: true };
  picker.items = [
    { ...row, detail: vscode.l10n.t('With the same rights as its parent'), readOnly: false },
    { ...row, detail: vscode.l10n.t('Read-only: it cannot change any file'), readOnly: true },
  ];
  picker.onDidAccept(() => {
    const [choice] = picker.selectedItems;
    if (!choice || !picker.value.trim() || picker.busy) return;
    picker.busy = true;
    start(picker.value, choice.readOnly)
      .then(() => picker.hide(), showError)
      .finally(() => (picker.busy = false));
  });
  picker.onDidHide(() => picker.dispose());
  picker.show();
}

export async function forkFromHere({ conversation }: Session, target?: Target): Promise<void> {
  // A button in the chat or the tree names an agent; the palette and the editor's menu do not.
  const attachments = target?.agent ? undefined : selection();
  const parent = conversation.agent(target?.agent ?? LEAD);
  const at = target?.seq ?? (await choosePoint(conversation, parent));
  if (at === undefined) return;
  askTask(attachments?.[0]?.label, async (prompt, readOnly) => {
    const child = await conversation.fork({ parent: parent.id, at, prompt, readOnly, attachments });
    void vscode.commands.executeCommand('shoal.openAgent', { agent: child.id });
  });
}
