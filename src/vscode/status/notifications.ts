import * as vscode from 'vscode';
import type { Conversation } from '../../core/conversation';
import type { EventOf } from '../../protocol/events';
import { LEAD } from '../../protocol/state';
import { oneLine } from '../../protocol/text';
import { wish } from '../../protocol/view/words';
import { nameOf, titleOf } from '../labels';
import { inform, showError, warn } from '../messages';
import { waitingRequests } from '../progress';
import type { Session } from '../session';
import { throttle } from '../throttle';

/** Past this many waiting requests, one notification stands for the rest. */
const MOST_NAMED = 4;
/** A longer command would be cut off, and nobody should allow what they cannot see. */
const MOST_DETAIL_CHARS = 60;

async function offerToShow(choice: Thenable<string | undefined>, { id }: Conversation): Promise<void> {
  if (await choice) await vscode.commands.executeCommand('shoal.history', id);
}

async function announce(conversation: Conversation, { seq, agent, ask }: EventOf<'asked'>): Promise<void> {
  const show = vscode.l10n.t('Show');
  const name = nameOf(conversation.agent(agent));
  if (ask.kind === 'pause') return offerToShow(warn(ask.message, show), conversation);
  if (ask.kind === 'question')
    return offerToShow(inform(vscode.l10n.t('{0} asks: {1}', name, oneLine(ask.question, 300)), show), conversation);

  const [allow, deny] = [vscode.l10n.t('Allow'), vscode.l10n.t('Deny')];
  const detail = oneLine(ask.detail, MOST_DETAIL_CHARS);
  const message = vscode.l10n.t('{0} wants to {1}: {2}', name, wish(vscode.l10n, ask.title), detail);
  const choice = await warn(message, show, ...(detail === ask.detail && !/\p{Cf}/u.test(detail) ? [allow] : []), deny);
  if (choice === allow || choice === deny) conversation.answer(seq, { decision: choice === allow ? 'allow' : 'deny' });
  else await offerToShow(Promise.resolve(choice), conversation);
}

/** Tells the user what they cannot see: requests, failed writes, and the end of a conversation that is not shown. */
export function register(session: Session): vscode.Disposable {
  const inSight = (conversation: Conversation): boolean => session.chatVisible && conversation === session.conversation;
  const seen = new WeakSet<EventOf<'asked'>>();
  let summarising = false;
  const summarise = async (count: number): Promise<void> => {
    summarising = true;
    const choice = await warn(vscode.l10n.t('Requests waiting: {0}', count), vscode.l10n.t('Show'));
    summarising = false;
    if (choice) await vscode.commands.executeCommand('shoal.showRequests');
  };
  const check = throttle(300, () => {
    const waiting = waitingRequests(session.harness);
    const fresh = waiting.filter(({ conversation, request }) => !seen.has(request) && !inSight(conversation));
    for (const { request } of waiting) seen.add(request);
    if (waiting.length <= MOST_NAMED) for (const each of fresh) announce(each.conversation, each.request).catch(showError);
    else if (fresh.length > 0 && !summarising) void summarise(waiting.length);
  });
  const listener = session.onEvent(({ conversation, event }) => {
    const tell = (notify: typeof inform, message: string): void =>
      void offerToShow(notify(message, vscode.l10n.t('Show')), conversation);
    if (event.type === 'asked') check();
    if (event.type === 'suspended' && !conversation.closed && !inSight(conversation)) tell(warn, event.reason);
    if (event.type !== 'ended' || event.agent !== LEAD || conversation === session.conversation) return;
    const title = titleOf(conversation.state);
    if (event.outcome === 'done') tell(inform, vscode.l10n.t('“{0}” is done.', title));
    else if (event.outcome !== 'stopped') tell(warn, vscode.l10n.t('“{0}” did not finish. {1}', title, event.error ?? ''));
  });
  return vscode.Disposable.from(check, listener);
}
