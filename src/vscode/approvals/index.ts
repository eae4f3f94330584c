import * as vscode from 'vscode';
import { showError } from '../messages';
import type { Session } from '../session';

export function register(session: Session): vscode.Disposable {
  return vscode.Disposable.from(
    vscode.commands.registerCommand('shoal.manageApprovals', async () =>
      (await import('./manage')).manageApprovals(session).catch(showError),
    ),
    vscode.commands.registerCommand('shoal.setMcpInput', async () =>
      (await import('./mcp-input')).setMcpInput(session).catch(showError),
    ),
  );
}
