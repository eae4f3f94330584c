import { homedir } from 'node:os';
import { join } from 'node:path';
import * as vscode from 'vscode';
import { inform } from '../messages';
import { isBlank } from '../progress';
import type { Session } from '../session';
import { toMarkdown } from './markdown';

async function exportConversation({ conversation, host }: Session): Promise<void> {
  if (isBlank(conversation)) return void inform(vscode.l10n.t('There is nothing to export yet.'));
  const words = conversation.state.title.match(/[\p{L}\p{N}]+/gu) ?? ['conversation'];
  const defaultUri = vscode.Uri.file(join(host.roots[0] ?? homedir(), `${words.join('-').slice(0, 60).toWellFormed()}.md`));
  const uri = await vscode.window.showSaveDialog({
    title: vscode.l10n.t('Export as Markdown'),
    defaultUri,
    filters: { Markdown: ['md'] },
  });
  if (!uri) return;
  await vscode.workspace.fs.writeFile(uri, Buffer.from(await toMarkdown(conversation)));
  await vscode.commands.executeCommand('vscode.open', uri);
}

export { exportConversation as export };
