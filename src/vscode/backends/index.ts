import * as vscode from 'vscode';
import { registerCommand } from '../commands/register';
import type { Session } from '../session';

export function register(session: Session): vscode.Disposable {
  return vscode.Disposable.from(
    registerCommand(session, 'newSubagent', async (target) => (await import('./new-subagent')).newSubagent(session, target)),
    registerCommand(session, 'installClaudeSdk', async () => (await import('./install-sdk')).installClaudeSdk(session)),
  );
}
