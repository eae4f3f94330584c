// Text from models and files, made safe for the parts of VS Code that read markup in it.
import * as vscode from 'vscode';
import { messageOf } from '../protocol/text';

/** Notifications turn `[text](command:…)` into a link that runs a command. */
const unlinked = (text: string): string => text.replaceAll('](', ']\u200b(');

/** For quick picks and the status bar, which draw `$(name)` as an icon. */
export const withoutIcons = (text: string): string => text.replaceAll('$(', '$\u200b(');

export function inform(message: string, ...buttons: string[]): Thenable<string | undefined> {
  return vscode.window.showInformationMessage(unlinked(message), ...buttons);
}

export function warn(message: string, ...buttons: string[]): Thenable<string | undefined> {
  return vscode.window.showWarningMessage(unlinked(message), ...buttons);
}

export function showError(error: unknown): void {
  void vscode.window.showErrorMessage(unlinked(messageOf(error)));
}
