import * as vscode from 'vscode';
import { prepareSources } from '../../core/briefing';
import type { Provider } from '../../core/provider';
import { LEAD } from '../../protocol/state';
import { messageOf, oneLine } from '../../protocol/text';
import { CLAUDE_SDK } from '../../system/claude-sdk';
import { showError, warn, withoutIcons } from '../messages';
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
    const group = (label: string, kinds: Kind[]): Kind[] =>
      kinds.length > 0 ? [{ name: '', label, kind: vscode.QuickPickItemKind.Separator }, ...kinds] : [];
    const plain = kind(
      { name: 'spawn', description: vscode.l10n.t("Shoal's own model and tools. Sees only its task.") },
      'sparkle',
    );
    return [
      { ...plain, label: vscode.l10n.t('Subagent') },
      ...group(
        vscode.l10n.t('roles'),
        harness.roles.list().map((role) => kind(role, 'person')),
      ),
      ...group(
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

/** The box stays open if the start fails, so that the text is not lost. */
function askTask({ label }: Kind, start: (prompt: string) => Promise<void>): void {
  const box = vscode.window.createInputBox();
  box.title = vscode.l10n.t('New Subagent: {0}', label);
  box.placeholder = vscode.l10n.t('What should the subagent do?');
  box.prompt = vscode.l10n.t('It does not see this conversation.');
  box.ignoreFocusOut = true;
  box.onDidAccept(() => {
    if (!box.value.trim() || box.busy) return;
    box.busy = true;
    start(box.value)
      .then(() => box.hide(), showError)
      .finally(() => (box.busy = false));
  });
  box.onDidHide(() => box.dispose());
  box.show();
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
  askTask(chosen, async (prompt) => {
    const child = await conversation.start({ agent: chosen.name, label: '', prompt }, target?.agent);
    void vscode.commands.executeCommand('shoal.openAgent', { agent: child.id });
  });
}
