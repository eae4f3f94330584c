import * as vscode from 'vscode';
import { formatCost, formatTokens } from '../../protocol/text';
import { statusOf } from '../../protocol/tree';
import { facts } from '../labels';
import { isBlank, isWorking, runningJobs, waitingRequests } from '../progress';
import type { Session } from '../session';
import { throttle } from '../throttle';

function describe(session: Session): { icon: string; text: string; command: string } {
  const { harness, conversation } = session;
  const { spent, cutShort } = conversation.state;
  const all = harness.conversations();
  const agents = all.flatMap(({ state }) => [...state.agents.values()].filter((agent) => statusOf(state, agent) === 'running'));
  const waiting = waitingRequests(harness).length;
  const jobs = all.flatMap(runningJobs).filter(({ holds }) => !holds).length;
  const tokens = spent.input + spent.output;
  const text = facts(
    cutShort && vscode.l10n.t('Resume'),
    waiting > 0 && vscode.l10n.t('{0} waiting', waiting),
    agents.length > 0 && vscode.l10n.t('{0} running', agents.length),
    jobs > 0 && vscode.l10n.t('{0} in the background', jobs),
    tokens > 0 && (formatCost(spent) ?? vscode.l10n.t('{0} tokens', formatTokens(tokens))),
  );
  if (cutShort) return { icon: 'debug-continue', text, command: 'shoal.resume' };
  if (waiting > 0) return { icon: 'bell-dot', text, command: 'shoal.showRequests' };
  return { icon: agents.length > 0 ? 'loading~spin' : 'type-hierarchy-sub', text, command: 'shoal.focusChat' };
}

/** The status bar item, and the context keys that show the Resume and Stop buttons. */
export function register(session: Session): vscode.Disposable {
  const item = vscode.window.createStatusBarItem('shoal.status', vscode.StatusBarAlignment.Right);
  item.name = 'Shoal';
  const known = new Map<string, boolean>();
  const setContext = (key: string, value: boolean): void => {
    if (known.get(key) !== value) void vscode.commands.executeCommand('setContext', key, value);
    known.set(key, value);
  };
  const update = throttle(250, () => {
    const working = session.harness.conversations().some(isWorking);
    setContext('shoal.working', working);
    setContext('shoal.cutShort', session.conversation.state.cutShort);
    if (!working && isBlank(session.conversation)) return item.hide();
    const { icon, text, command } = describe(session);
    item.text = `$(${icon}) ${text || 'Shoal'}`;
    item.command = command;
    item.tooltip = vscode.l10n.t('Shoal: agents at work in this window, and what the shown conversation has cost');
    item.accessibilityInformation = { label: `Shoal: ${text}` };
    item.backgroundColor = icon === 'bell-dot' ? new vscode.ThemeColor('statusBarItem.warningBackground') : undefined;
    item.show();
  });
  return vscode.Disposable.from(
    item,
    update,
    session.onDidChangeConversation(update),
    session.onEvent(({ event }) => ('seq' in event || event.type === 'suspended') && update()),
  );
}
