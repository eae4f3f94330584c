import * as vscode from 'vscode';
import { LEAD } from '../../protocol/state';
import type { Session, Target } from '../session';
import type { ChatPane } from './chat-pane';
import type { TrajectoryPanel } from './trajectory-panel';

const VIEW = 'shoal.chat';

/** Offers "Add to Shoal" on a problem, in the editor and in the Problems panel. */
function provideCodeActions(
  { uri }: vscode.TextDocument,
  _range: vscode.Range,
  context: vscode.CodeActionContext,
): vscode.CodeAction[] {
  const problems = context.diagnostics.filter(({ severity }) => severity !== vscode.DiagnosticSeverity.Hint);
  if (problems.length === 0) return [];
  const action = new vscode.CodeAction(vscode.l10n.t('Add to Shoal'), vscode.CodeActionKind.QuickFix);
  action.command = { command: 'shoal.addToChat', title: action.title, arguments: [uri, problems] };
  return [action];
}

/** Registers the chat view and the trajectory. Their code loads when one is first shown. */
export function register(session: Session): vscode.Disposable {
  let pane: Promise<ChatPane> | undefined;
  let trajectory: TrajectoryPanel | undefined;
  const load = (): Promise<ChatPane> => (pane ??= import('./chat-pane').then(({ ChatPane }) => new ChatPane(session)));
  const reveal = async (): Promise<ChatPane> => {
    await Promise.all([vscode.commands.executeCommand(`${VIEW}.focus`), session.restored]);
    return load();
  };
  return vscode.Disposable.from(
    vscode.window.registerWebviewViewProvider(
      VIEW,
      { resolveWebviewView: async (view) => (await load()).attach(view) },
      // A hidden page is sent nothing, and keeping it saves the scroll position.
      { webviewOptions: { retainContextWhenHidden: true } },
    ),
    vscode.commands.registerCommand('shoal.focusChat', async () => (await reveal()).focus([])),
    vscode.commands.registerCommand('shoal.openAgent', async (target?: Target) =>
      (await reveal()).show(target?.agent ?? LEAD, target?.call),
    ),
    vscode.commands.registerCommand('shoal.addToChat', async (...args: unknown[]) => {
      const attachments = await (await import('./attachments')).attachmentsFrom(args);
      (await reveal()).focus(attachments);
    }),
    vscode.commands.registerCommand('shoal.showTrajectory', async () => {
      const [{ TrajectoryPanel }] = await Promise.all([import('./trajectory-panel'), session.restored]);
      if (trajectory) trajectory.reveal();
      else trajectory = new TrajectoryPanel(session, () => (trajectory = undefined));
    }),
    vscode.languages.registerCodeActionsProvider(
      { scheme: 'file' },
      { provideCodeActions },
      { providedCodeActionKinds: [vscode.CodeActionKind.QuickFix] },
    ),
    { dispose: () => trajectory?.dispose() },
    { dispose: () => void pane?.then((loaded) => loaded.dispose()) },
  );
}
