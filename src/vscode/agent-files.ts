import * as vscode from 'vscode';
import type { Session } from './session';
import { throttle } from './throttle';

const AGENT_FILES = '**/{.shoal,.claude,.github,.codex,.opencode,.agents}/{agent,agents,skills}/**';

/** Has plugins read roles and skills again as they change, so that the Problems panel follows without a message being sent. */
export function register({ harness }: Session): vscode.Disposable {
  const refresh = throttle(1000, () => harness.rereadFiles());
  const watcher = vscode.workspace.createFileSystemWatcher(AGENT_FILES);
  refresh();
  return vscode.Disposable.from(
    refresh,
    watcher,
    watcher.onDidCreate(refresh),
    watcher.onDidChange(refresh),
    watcher.onDidDelete(refresh),
  );
}
