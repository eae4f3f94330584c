import * as vscode from 'vscode';
import type { Model } from '../../core/model';
import { type AgentState, LEAD } from '../../protocol/state';
import { formatTokens } from '../../protocol/text';
import { EndpointModel } from '../../system/models/endpoint-model';
import { inform, withoutIcons } from '../messages';
import type { Session, Target } from '../session';
import { EDITOR_SERVER, refreshEditorModels } from './editor-models';

const tick = (chosen: boolean): vscode.ThemeIcon => new vscode.ThemeIcon(chosen ? 'check' : 'blank');

function targetAgent({ conversation, harness }: Session, target?: Target): AgentState | undefined {
  const agent = conversation.agent(target?.agent ?? LEAD);
  if (harness.isNative(agent)) return agent;
  void inform(vscode.l10n.t('{0} runs on {1}, which chooses its own model.', agent.label, agent.provider));
  return undefined;
}

/** A choice for the lead is kept for new conversations too. */
export async function choose(session: Session, choice: { model: string } | { effort: string }, agent = LEAD): Promise<void> {
  session.conversation.setModel(choice, agent);
  if (agent !== LEAD) return;
  for (const [key, value] of Object.entries(choice))
    await vscode.workspace.getConfiguration('shoal').update(key, value || undefined, vscode.ConfigurationTarget.Global);
}

export function describeModel({ contextWindow, price }: Partial<EndpointModel['endpoint']>): string {
  const window = contextWindow && vscode.l10n.t('{0} tokens', formatTokens(contextWindow));
  const cost = price?.output && vscode.l10n.t('${0} in, ${1} out per million', price.input.toFixed(2), price.output.toFixed(2));
  return [window, cost].filter(Boolean).join(' · ');
}

function serverLabel(model: Model): string {
  return model instanceof EndpointModel ? model.endpoint.label : model.server.replace(EDITOR_SERVER, 'VS Code: ');
}

export async function chooseModel(session: Session, target?: Target, only?: Model[]): Promise<void> {
  const agent = targetAgent(session, target);
  if (!agent) return;
  if (!only) await refreshEditorModels();
  const among = only ?? session.harness.models.list();
  const current = session.harness.findModel(agent.model);
  const items: (vscode.QuickPickItem & { model?: Model; ready?: boolean })[] = [];
  for (const server of new Set(among.map(serverLabel))) {
    items.push({ label: withoutIcons(server), kind: vscode.QuickPickItemKind.Separator });
    for (const model of among.filter((each) => serverLabel(each) === server)) {
      const ready = (await model.ready?.()) ?? true;
      const price = model instanceof EndpointModel ? model.endpoint.price : undefined;
      const description = ready ? describeModel({ contextWindow: model.contextWindow, price }) : vscode.l10n.t('needs a key');
      items.push({ label: withoutIcons(model.name), description, iconPath: tick(model === current), model, ready });
    }
  }
  items.push(
    { label: '', kind: vscode.QuickPickItemKind.Separator },
    { label: vscode.l10n.t('Add Model…'), iconPath: new vscode.ThemeIcon('add'), alwaysShow: true },
  );
  const picked = await vscode.window.showQuickPick(items, { title: vscode.l10n.t('Choose a model') });
  if (!picked) return;
  if (!picked.model) return vscode.commands.executeCommand('shoal.addModel');
  await choose(session, { model: picked.model.name }, agent.id);
  if (!picked.ready) await vscode.commands.executeCommand('shoal.setKey', target);
}

export async function chooseEffort(session: Session, target?: Target): Promise<void> {
  const agent = targetAgent(session, target);
  if (!agent) return;
  const { name, efforts = [] } = session.harness.model(agent.model);
  if (efforts.length === 0) return void inform(vscode.l10n.t('{0} has no reasoning efforts to choose from.', name));
  const current = [agent.effort, session.harness.settings.effort].find((effort) => effort && efforts.includes(effort)) ?? '';
  const items = ['', ...efforts].map((effort) => ({
    label: withoutIcons(effort) || vscode.l10n.t('Default'),
    description: effort === 'none' ? vscode.l10n.t('no thinking') : undefined,
    iconPath: tick(effort === current),
    effort,
  }));
  const picked = await vscode.window.showQuickPick(items, { title: vscode.l10n.t('Reasoning effort for {0}', name) });
  if (picked) await choose(session, { effort: picked.effort }, agent.id);
}
