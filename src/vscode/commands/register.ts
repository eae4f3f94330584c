import * as vscode from 'vscode';
import { showError } from '../messages';
import type { Session, Target } from '../session';

/** Registers `shoal.<name>`. It waits for the last conversation to reopen, and shows what it throws. */
export function registerCommand<Argument = Target>(
  session: Session,
  name: string,
  run: (argument?: Argument) => unknown,
): vscode.Disposable {
  return vscode.commands.registerCommand(`shoal.${name}`, (argument?: Argument) =>
    session.restored.then(() => run(argument ?? undefined)).catch(showError),
  );
}
