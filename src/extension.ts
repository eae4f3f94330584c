import type * as vscode from 'vscode';
import type { Conversation } from './core/conversation';
import type { Harness } from './core/harness';
import { builtins } from './plugins/builtins';
import { register as agentFiles } from './vscode/agent-files';
import { register as chat } from './vscode/chat';
import { register as commands } from './vscode/commands';
import { register as editorModels } from './vscode/models/editor-models';
import { register as pluginsView } from './vscode/plugins-view';
import { register as review } from './vscode/review';
import type { Session } from './vscode/session';
import { register as notifications } from './vscode/status/notifications';
import { register as statusBar } from './vscode/status/status-bar';
import { register as tasks } from './vscode/tasks';
import { register as tree } from './vscode/tree';
import { WindowSession } from './vscode/window-session';

/** What other extensions get from `activate()`. */
export interface Api extends Pick<Harness, 'use'> {
  /** The one that the sidebar shows. */
  readonly conversation: Conversation;
}

const parts: ((session: Session) => vscode.Disposable)[] = [
  editorModels,
  chat,
  tree,
  commands,
  tasks,
  review,
  statusBar,
  notifications,
  pluginsView,
  agentFiles,
];

let active: WindowSession | undefined;

export function activate(context: vscode.ExtensionContext): Api {
  const session = (active = new WindowSession(context, builtins));
  for (const register of parts) context.subscriptions.push(register(session));
  return {
    use: (name, plugin) => session.harness.use(name, plugin),
    get conversation() {
      return session.conversation;
    },
  };
}

export async function deactivate(): Promise<void> {
  await active?.close();
}
