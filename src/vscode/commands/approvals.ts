import * as vscode from 'vscode';
import type { Conversation } from '../../core/conversation';
import { oneLine } from '../../protocol/text';
import { listRules, removeRule, type SavedRule } from '../../system/policy/rules';
import { inform, withoutIcons } from '../messages';
import { section } from '../prompts';
import type { Session } from '../session';

interface Item extends vscode.QuickPickItem {
  remove?(): unknown;
}

const shown = (text: string): string => withoutIcons(oneLine(text, 300));

function grantLabel(key: string): string {
  const [, kind, subject = ''] = /^(\w+) ?(.*)$/s.exec(key) ?? [];
  if (kind === 'network') return vscode.l10n.t('Use the network in the sandbox');
  if (kind === 'command') {
    const words = JSON.parse(subject.slice(subject.indexOf('['))) as string[];
    return vscode.l10n.t('Run outside the sandbox: {0}', words.join(' '));
  }
  if (kind === 'fetch') return vscode.l10n.t('Fetch pages from {0}', subject);
  if (kind === 'read' || kind === 'secret') return vscode.l10n.t('Read {0}', subject);
  if (kind === 'write') return vscode.l10n.t('Change {0}', subject);
  return kind === 'tool' ? vscode.l10n.t('Use {0}', subject) : key;
}

function grantItems({ state, log }: Conversation): Item[] {
  return [...state.grants].map((key) => ({
    label: shown(grantLabel(key)),
    remove: () => log.append({ type: 'grant', key, revoked: true }),
  }));
}

export async function manageApprovals(session: Session): Promise<void> {
  const { host } = session.harness;
  const rules = await listRules(host);
  const isHere = ({ workspace }: SavedRule): boolean => workspace === host.roots[0];
  const ruleItem = (rule: SavedRule): Item => ({
    label: shown(rule.label),
    detail: isHere(rule) ? undefined : rule.workspace && shown(rule.workspace),
    remove: () => removeRule(rule),
  });
  const items = [
    ...section(vscode.l10n.t('This conversation'), grantItems(session.conversation)),
    ...section(vscode.l10n.t('Always in this workspace'), rules.filter(isHere).map(ruleItem)),
    ...section(vscode.l10n.t('Other workspaces'), rules.filter((rule) => !isHere(rule)).map(ruleItem)),
  ];
  if (items.length === 0) return void inform(vscode.l10n.t('Nothing is allowed for this conversation or saved with "Always".'));
  const chosen = await vscode.window.showQuickPick(items, {
    title: vscode.l10n.t('Saved Approvals'),
    placeHolder: vscode.l10n.t('Tick the approvals to remove. Shoal will ask for them again.'),
    canPickMany: true,
    matchOnDetail: true,
  });
  for (const item of chosen ?? []) await item.remove?.();
}
