import * as vscode from 'vscode';
import { formatCost, formatTokens } from '../../protocol/text';
import { isBusy } from '../../protocol/tree';
import { facts } from '../labels';
import { showError } from '../messages';
import { waitingRequests } from '../progress';
import type { Session } from '../session';
import { throttle } from '../throttle';
import { RowProvider } from './provider';

/** VS Code holds back a refresh until 200 ms have passed without another. */
const REFRESH_MS = 250;
const CLOCK_MS = 750;

/** The Agents view, with the badge that counts requests from every conversation. */
export function register(session: Session): vscode.Disposable {
  const provider = new RowProvider(async () => (await import('./rows')).rootRows(session));
  const view = vscode.window.createTreeView('shoal.agents', { treeDataProvider: provider });
  const update = throttle(REFRESH_MS, () => {
    const { state } = session.conversation;
    const requests = waitingRequests(session.harness).length;
    const tokens = state.spent.input + state.spent.output;
    view.badge = requests > 0 ? { value: requests, tooltip: vscode.l10n.t('Requests waiting: {0}', requests) } : undefined;
    view.description = tokens > 0 ? facts(vscode.l10n.t('{0} tokens', formatTokens(tokens)), formatCost(state.spent)) : '';
    if (!view.visible) return;
    provider.update().catch(showError);
    if (isBusy(state)) tick();
  });
  const tick = throttle(CLOCK_MS, update);
  return vscode.Disposable.from(
    view,
    update,
    tick,
    view.onDidChangeVisibility(update),
    session.onDidChangeConversation(update),
    session.onEvent(({ event }) => event.type !== 'delta' && event.type !== 'tool-output' && update()),
  );
}
