import * as vscode from 'vscode';
import { prepareSources } from '../../core/briefing';
import type { Provider } from '../../core/provider';
import { LEAD } from '../../protocol/state';
import { messageOf, oneLine } from '../../protocol/text';
import { CLAUDE_SDK } from '../../system/claude-sdk';
import { warn, withoutIcons } from '../messages';
import { askTask, section } from '../prompts';
import type { Session, Target } from '../session';
import { installClaudeSdk } from './install-sdk';

interface Kind extends vscode.QuickPickItem {
  name: string;
  /** Why it cannot be used yet. */
  problem?: string;
}

const needsSdk = ({ name, problem }: Kind): boolean => name === 'claude-code' && !!problem?.includes(CLAUDE_SDK);

function kind({ name, description }: { name: string; description: string }, icon: string, remark?: string): Kind {
  const detail = withoutIcons(oneLine(description, 200));
  return { name, label: withoutIcons(name), description: remark, detail, iconPath: new vscode.ThemeIcon(icon) };
}

async function backendKind(provider: Provider): Promise<Kind> {
  const problem = await provider.unavailable?.().catch(messageOf);
  if (!problem) return kind(provider, 'plug', provider.capabilities.unconfined ? vscode.l10n.t('unconfined') : undefined);
  const missing = {
    ...kind({ name: provider.name, description: problem }, 'circle-slash', vscode.l10n.t('not set up')),
    problem,
  };
  if (!needsSdk(missing)) return missing;
  const detail = vscode.l10n.t("Choose it to install the Claude Agent SDK, under Anthropic's own terms.");
  return { ...missing, detail, iconPath: new vscode.ThemeIcon('cloud-download') };
}

async function chooseKind({ harness, conversation }: Session): Promise<Kind | undefined> {
  const list = async (): Promise<Kind[]> => {
    await prepareSources(conversation.contextOf(LEAD));
    const backends = await Promise.all(
      harness.subagents
        .list()
        .filter(({ name }) => name !== 'spawn' && name !== 'fork')
        .map(backendKind),
    );
    const plain = kind(
      { name: 'spawn', description: vscode.l10n.t("Shoal's own model and tools. Sees only its task.") },
      'sparkle',
    );
    return [
      { ...plain, label: vscode.l10n.t('Subagent') },
      ...section(
        vscode.l10n.t('roles'),
        harness.roles.list().map((role) => kind(role, 'person')),
      ),
      ...section(
        vscode.l10n.t('backends'),
        backends.toSorted((a, b) => Number(!!a.problem) - Number(!!b.problem)),
      ),
    ];
  };
  return vscode.window.showQuickPick(list(), {
    title: vscode.l10n.t('New Subagent'),
    placeHolder: vscode.l10n.t('Who should do the task?'),
  });
}

export async function newSubagent(session: Session, target?: Target): Promise<void> {
  const { conversation } = session;
  const chosen = await chooseKind(session);
  if (!chosen) return;
  if (needsSdk(chosen)) {
    if (!(await installClaudeSdk(session))) return;
  } else if (chosen.problem) {
    const open = warn(chosen.problem, vscode.l10n.t('Open Settings'));
    const key = Object.hasOwn(session.harness.settings.acpAgents, chosen.name) ? 'shoal.acpAgents' : 'shoal.backends';
    return void open.then((wanted) => wanted && vscode.commands.executeCommand('workbench.action.openSettings', key));
  }
  const box = vscode.window.createInputBox();
  box.title = vscode.l10n.t('New Subagent: {0}', chosen.label);
  box.prompt = vscode.l10n.t('It does not see this conversation.');
  askTask(box, (prompt) => conversation.start({ agent: chosen.name, label: '', prompt }, target?.agent));
}
