import * as vscode from 'vscode';
import { LEAD } from '../../protocol/state';
import { type Endpoint, findKey, isWellFormedKey, secretName } from '../../system/models/endpoint';
import { EndpointModel } from '../../system/models/endpoint-model';
import { inform, withoutIcons } from '../messages';
import type { Session, Target } from '../session';

type KeyTarget = Target & { model?: string };

/** Resolves with undefined when cancelled. `whenEmpty` says what leaving it empty does, where that is allowed. */
export async function askForKey({ label, keyPage }: Endpoint, whenEmpty?: string): Promise<string | undefined> {
  const source = keyPage && vscode.l10n.t('Get one at {0}.', `[${new URL(keyPage).host}](${keyPage})`);
  const key = await vscode.window.showInputBox({
    title: vscode.l10n.t('API key for {0}', label),
    prompt: [source, vscode.l10n.t("It is kept in VS Code's secret storage, and sent only to this server."), whenEmpty]
      .filter(Boolean)
      .join(' '),
    placeHolder: vscode.l10n.t('Paste the key'),
    password: true,
    ignoreFocusOut: true,
    validateInput(text) {
      if (!text.trim()) return whenEmpty ? undefined : vscode.l10n.t('Paste the key');
      return isWellFormedKey(text.trim()) ? undefined : vscode.l10n.t('This has a character that no key has. Copy it again.');
    },
  });
  return key?.trim();
}

/** The server that is plainly meant: the one named, the one that paused the tree, the current one if it lacks a key, or the only one. */
async function chooseServer({ harness, conversation, host }: Session, target?: KeyTarget): Promise<Endpoint | undefined> {
  const endpointOf = (name?: string): Endpoint | undefined => {
    const model = harness.findModel(name);
    return model instanceof EndpointModel ? model.endpoint : undefined;
  };
  const named = target?.model && endpointOf(target.model);
  if (named) return named;
  for (const { ask } of conversation.state.requests.values()) {
    const paused = ask.kind === 'pause' && ask.cause !== 'limit' && endpointOf(ask.model);
    if (paused) return paused;
  }
  const current = endpointOf(conversation.state.agents.get(target?.agent ?? LEAD)?.model);
  if (current?.keyPage && !(await findKey(host, current))) return current;
  const all = [current, ...harness.models.list().map(({ name }) => endpointOf(name))].filter((each) => each !== undefined);
  const servers = [...new Map(all.map((endpoint) => [endpoint.server, endpoint])).values()];
  if (servers.length === 0) throw new Error(vscode.l10n.t('No model here takes a key. Run "Shoal: Add Model" first.'));
  if (servers.length === 1) return servers[0];
  const items = servers.map((endpoint) => ({ label: withoutIcons(endpoint.label), description: endpoint.server, endpoint }));
  return (await vscode.window.showQuickPick(items, { title: vscode.l10n.t('Which server is the key for?') }))?.endpoint;
}

export async function setKey(session: Session, target?: KeyTarget): Promise<void> {
  const endpoint = await chooseServer(session, target);
  if (!endpoint) return;
  const { secrets } = session.context;
  const name = secretName(endpoint.server);
  const saved = await secrets.get(name);
  const key = await askForKey(endpoint, saved && vscode.l10n.t('Leave it empty to remove the saved key.'));
  if (key === undefined) return;
  await (key ? secrets.store(name, key) : secrets.delete(name));
  if (!key) void inform(vscode.l10n.t('The key for {0} is removed.', endpoint.label));
}
