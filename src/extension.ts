import type * as vscode from 'vscode';
import { builtins } from './plugins/builtins';
import { register as chat } from './vscode/chat';
import type { Session } from './vscode/session';
import { WindowSession } from './vscode/window-session';

const parts: ((session: Session) => vscode.Disposable)[] = [chat];

let session: WindowSession | undefined;

export function activate(context: vscode.ExtensionContext): void {
  session = new WindowSession(context, builtins);
  for (const register of parts) context.subscriptions.push(register(session));
}

export async function deactivate(): Promise<void> {
  await session?.close();
}
