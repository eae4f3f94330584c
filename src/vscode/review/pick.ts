import * as vscode from 'vscode';
import type { Conversation } from '../../core/conversation';
import { type ChangeScope, type ChangeSummary, summarizeChanges } from '../../protocol/changes';
import { LEAD } from '../../protocol/state';
import { oneLine } from '../../protocol/text';
import { inform, withoutIcons } from '../messages';

export function scopeName(conversation: Conversation, { agent, seq }: ChangeScope): string {
  if (agent === undefined && seq !== undefined) return `“${oneLine(conversation.log.read<'message'>(seq).text, 50)}”`;
  return agent === undefined || agent === LEAD ? vscode.l10n.t('the whole conversation') : conversation.agent(agent).label;
}

/** The target or, from the palette, the turn or agent that the user picks among those that are `eligible`. */
export async function pickScope(
  conversation: Conversation,
  { agent, seq, path }: ChangeScope,
  eligible: (summary: ChangeSummary) => boolean,
  words: { prompt: string; none: string },
): Promise<ChangeScope | undefined> {
  if (agent !== undefined || seq !== undefined || path !== undefined) return { agent, seq, path };
  const { state } = conversation;
  const turns = [...new Set([...state.changes.values()].map(({ turn }) => turn))].filter(Boolean).reverse();
  const scopes: ChangeScope[] = [
    ...turns.map((seq) => ({ seq })),
    ...[...state.agents.keys()].reverse().map((agent) => ({ agent })),
  ];
  const items = scopes.flatMap((scope) => {
    const summary = summarizeChanges(state, scope);
    if (!eligible(summary)) return [];
    const icon = scope.agent === undefined ? 'comment' : scope.agent === LEAD ? 'comment-discussion' : 'hubot';
    const files = summary.files.slice(0, 10).map((file) => vscode.workspace.asRelativePath(file.path));
    const label = `$(${icon}) ${withoutIcons(scopeName(conversation, scope))}`;
    return [{ scope, label, description: `+${summary.added} −${summary.removed}`, detail: withoutIcons(files.join(', ')) }];
  });
  if (items.length === 0) return void inform(words.none);
  return (await vscode.window.showQuickPick(items, { placeHolder: words.prompt, matchOnDetail: true }))?.scope;
}
