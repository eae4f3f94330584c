import * as vscode from 'vscode';
import type { Session } from '../session';
import { registerCommand } from './register';

type Command = (session: Session, argument?: never) => unknown;

export function register(session: Session): vscode.Disposable {
  /** Each command is the function of that name in a module that loads on first use. */
  const from = <Name extends string>(
    load: () => Promise<Record<NoInfer<Name>, Command>>,
    ...names: Name[]
  ): vscode.Disposable[] =>
    names.map((name) => registerCommand<never>(session, name, async (argument) => (await load())[name](session, argument)));

  return vscode.Disposable.from(
    ...from(() => import('./control'), 'resume', 'interrupt', 'stopSubtree', 'stopAll', 'killJob'),
    ...from(() => import('./control'), 'moveToBackground', 'sendToParent', 'compact'),
    ...from(() => import('./conversations'), 'newConversation', 'history', 'rename', 'showRequests'),
    ...from(() => import('./fork'), 'forkFromHere'),
    ...from(() => import('./ralph'), 'startRalph'),
    ...from(() => import('./export'), 'export'),
    ...from(() => import('./configure'), 'configureTools', 'choosePermissions', 'openSettings'),
    ...from(() => import('./approvals'), 'manageApprovals'),
    ...from(() => import('./mcp-input'), 'setMcpInput'),
    ...from(() => import('./new-subagent'), 'newSubagent'),
    ...from(() => import('./install-sdk'), 'installClaudeSdk'),
    ...from(() => import('../models/add-model'), 'addModel'),
    ...from(() => import('../models/set-key'), 'setKey'),
    ...from(() => import('../models/choose'), 'chooseModel', 'chooseEffort'),
  );
}
