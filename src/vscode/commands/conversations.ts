import * as vscode from 'vscode';
import type { Conversation } from '../../core/conversation';
import type { ConversationSummary } from '../../core/storage';
import { facts, statusLabel, titleOf } from '../labels';
import { inform, showError, withoutIcons } from '../messages';
import { isBlank, isWorking, waitingRequests } from '../progress';
import type { Session } from '../session';

type Item = vscode.QuickPickItem & { summary: ConversationSummary };

async function reveal(session: Session, conversation?: Conversation): Promise<void> {
  session.show(conversation);
  await vscode.commands.executeCommand('shoal.focusChat');
}

export function newConversation(session: Session): Promise<void> {
  return reveal(session);
}

/** Shows a conversation in which something waits for the user. */
export function showRequests(session: Session): Promise<void> {
  const { conversation, harness } = session;
  const asking = conversation.state.requests.size > 0 ? undefined : waitingRequests(harness)[0]?.conversation;
  return reveal(session, asking ?? conversation);
}

export async function rename({ conversation }: Session): Promise<void> {
  const title = await askTitle(conversation.state.title);
  if (title) conversation.rename(title);
}

async function askTitle(value: string): Promise<string | undefined> {
  const validateInput = (text: string): string | undefined => (text.trim() ? undefined : vscode.l10n.t('Type a name.'));
  return vscode.window.showInputBox({ title: vscode.l10n.t('Rename Conversation'), value, validateInput });
}

async function renameStored({ harness }: Session, { id, title: old }: ConversationSummary): Promise<void> {
  const title = await askTitle(old);
  if (!title) return;
  const wasOpen = harness.conversations().some((open) => open.id === id);
  const conversation = await harness.open(id);
  try {
    conversation.rename(title);
  } finally {
    if (!wasOpen) await conversation.close();
  }
}

async function deleteStored(session: Session, summary: ConversationSummary): Promise<void> {
  const question = vscode.l10n.t('Delete “{0}”?', titleOf(summary));
  const detail = vscode.l10n.t('Its agents stop. Its messages, its undo history and any work that was not merged are lost.');
  if (!(await vscode.window.showWarningMessage(question, { modal: true, detail }, vscode.l10n.t('Delete')))) return;
  if (session.conversation.id === summary.id) session.show();
  await session.harness.delete(summary.id);
}

/** Open conversations are ahead of their stored summaries. */
async function listItems({ harness, conversation: shown }: Session, buttons: vscode.QuickInputButton[]): Promise<Item[]> {
  const open = new Map(harness.conversations().flatMap((each) => (isBlank(each) ? [] : [[each.id, each] as const])));
  const stored = (await harness.list()).filter(({ id }) => !open.has(id));
  const current = [...open.values()].map(({ id, state: { title, updatedAt } }) => ({ id, title, updatedAt }));
  const dates = new Intl.DateTimeFormat(vscode.env.language, { dateStyle: 'medium', timeStyle: 'short' });
  return [...current, ...stored]
    .sort((a, b) => b.updatedAt - a.updatedAt)
    .map((summary) => {
      const live = open.get(summary.id);
      const working = live && isWorking(live) && statusLabel(live.state.requests.size > 0 ? 'waiting' : 'running');
      const description = facts(live === shown && vscode.l10n.t('shown'), working, dates.format(summary.updatedAt));
      return { label: withoutIcons(titleOf(summary)), description, buttons, summary };
    });
}

/** Lists this folder's conversations or, given an id, shows that one. */
export async function history(session: Session, id?: unknown): Promise<void> {
  if (typeof id === 'string') return reveal(session, await session.harness.open(id));
  const renaming = { iconPath: new vscode.ThemeIcon('edit'), tooltip: vscode.l10n.t('Rename') };
  const deleting = { iconPath: new vscode.ThemeIcon('trash'), tooltip: vscode.l10n.t('Delete') };
  const items = await listItems(session, [renaming, deleting]);
  if (items.length === 0) return void inform(vscode.l10n.t('This folder has no conversations yet.'));

  const picker = vscode.window.createQuickPick<Item>();
  picker.placeholder = vscode.l10n.t('Open a conversation');
  picker.items = items;
  const act = (work: () => Promise<void>): void => {
    picker.hide();
    work().catch(showError);
  };
  picker.onDidAccept(() => {
    const [item] = picker.selectedItems;
    if (item) act(() => history(session, item.summary.id));
  });
  picker.onDidTriggerItemButton(({ item, button }) =>
    act(async () => {
      await (button === renaming ? renameStored : deleteStored)(session, item.summary);
      await history(session);
    }),
  );
  picker.onDidHide(() => picker.dispose());
  picker.show();
}
