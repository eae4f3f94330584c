import * as vscode from 'vscode';
import { oneLine } from '../../protocol/text';
import { inform } from '../messages';
import type { Session } from '../session';

export async function startRalph(session: Session): Promise<void> {
  if (session.conversation.lead.turn !== undefined && !session.conversation.state.cutShort)
    return void inform(vscode.l10n.t('The lead is working. Start the loop when it is idle, or in a new conversation.'));
  const most = session.harness.settings.ralph.maxRounds;
  const ask = (step: number, options: vscode.InputBoxOptions): Thenable<string | undefined> =>
    vscode.window.showInputBox({ title: vscode.l10n.t('Start Ralph Loop ({0}/3)', step), ignoreFocusOut: true, ...options });

  const objective = await ask(1, {
    prompt: vscode.l10n.t('The objective. Each round, a fresh subagent works towards it.'),
    validateInput: (text) => (text.trim() ? undefined : vscode.l10n.t('Type an objective.')),
  });
  if (objective === undefined) return;
  const check = await ask(2, {
    prompt: vscode.l10n.t('A command that must pass before the loop counts as complete. Leave it empty for none.'),
    placeHolder: 'npm test',
  });
  if (check === undefined) return;
  const rounds = await ask(3, {
    prompt: vscode.l10n.t('The most rounds to run.'),
    value: String(most),
    validateInput: (text) =>
      /^\d+$/.test(text.trim()) && Number(text) >= 1 && Number(text) <= most
        ? undefined
        : vscode.l10n.t('Type a whole number from 1 to {0}.', most),
  });
  if (rounds === undefined) return;

  await vscode.commands.executeCommand('shoal.focusChat');
  const input = { objective, maxRounds: Number(rounds), check: check.trim() || undefined };
  await session.conversation.runTool('ralph', input, oneLine(objective, 80));
}
