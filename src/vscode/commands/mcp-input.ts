import * as vscode from 'vscode';
import { inputSecret, readServers } from '../../system/mcp/config';
import { inform, withoutIcons } from '../messages';
import type { Session } from '../session';

/** Inputs are mostly tokens, so they go to the editor's secret storage and never through the chat's log. */
export async function setMcpInput({ harness, context }: Session): Promise<void> {
  const { servers } = await readServers(harness.host, harness.settings);
  const items = servers.flatMap((server) =>
    server.inputs.map((input) => ({
      label: withoutIcons(input.id),
      description: withoutIcons(server.name),
      detail: input.description && withoutIcons(input.description),
      key: inputSecret(server, input),
      input,
    })),
  );
  if (items.length === 0) return void inform(vscode.l10n.t('No MCP server of this workspace takes an input.'));
  const chosen = await vscode.window.showQuickPick(items, { title: vscode.l10n.t('Set MCP Input') });
  if (!chosen) return;
  const value = await vscode.window.showInputBox({
    title: chosen.label,
    prompt: vscode.l10n.t('Kept in secret storage. Leave it empty to remove it.'),
    password: chosen.input.password !== false,
    ignoreFocusOut: true,
  });
  if (value !== undefined) await (value ? context.secrets.store(chosen.key, value) : context.secrets.delete(chosen.key));
}
