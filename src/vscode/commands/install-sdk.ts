import * as vscode from 'vscode';
import { messageOf } from '../../protocol/text';
import { downloadClaudeSdk } from '../../system/claude-sdk-download';
import { inform } from '../messages';
import { withCancel } from '../prompts';
import type { Session } from '../session';
import { updateEntries } from '../settings/configuration';

/** Installs it into the extension's storage, and points the setting at it. False if the user cancels. */
export async function installClaudeSdk({ context, host }: Session): Promise<boolean> {
  const cancel = new AbortController();
  const title = vscode.l10n.t('Installing the Claude Agent SDK');
  try {
    const sdk = await withCancel(title, cancel, () => downloadClaudeSdk(context.globalStorageUri.fsPath, host, cancel.signal));
    await updateEntries('backends.claude-code', { sdk });
  } catch (error) {
    if (cancel.signal.aborted) return false;
    throw new Error(vscode.l10n.t('The Claude Agent SDK was not installed: {0}', messageOf(error)), { cause: error });
  }
  void inform(vscode.l10n.t('The Claude Agent SDK is installed.'));
  return true;
}
