import { setTimeout as sleep } from 'node:timers/promises';
import * as vscode from 'vscode';
import type { Model } from '../../core/model';
import type { Plugin } from '../../core/plugin';
import { messageOf } from '../../protocol/text';
import type { Session } from '../session';

export const EDITOR_SERVER = 'vscode.lm:';
/** How long after activation other extensions get to start, sign in and offer their models. */
const START_UP_MS = 20_000;
const LONGEST_LISTING_MS = 3000;
const RELIST_MS = 500;
const ASSUMED_WINDOW = 32_768;

function editorModel(chat: vscode.LanguageModelChat): Model {
  return {
    name: `${chat.vendor}/${chat.id}`,
    server: EDITOR_SERVER + chat.vendor,
    contextWindow: chat.maxInputTokens || ASSUMED_WINDOW,
    // Thinking is not shown, calls arrive whole, and the first request waits for the user's consent.
    patience: 5,
    stream: async (request, sink) => (await import('./editor-stream')).streamFromEditor(chat, request, sink),
  };
}

/** Set while the plugin is loaded. */
let relist: (() => Promise<void>) | undefined;

/** VS Code does not always fire its event when an extension's models change, so they are listed again where it matters. */
export async function refreshEditorModels(): Promise<void> {
  await Promise.race([relist?.(), sleep(LONGEST_LISTING_MS, undefined, { ref: false })]);
}

/** The language models that other extensions give to VS Code, such as Copilot's. They need no key of Shoal's. */
const editorModels: Plugin = (ctx) => {
  let undos: (() => void)[] = [];
  let described = '[]';
  let listing: Promise<void> | undefined;
  const startedUpAt = Date.now() + START_UP_MS;
  const list = async (): Promise<void> => {
    const models = (await vscode.lm.selectChatModels()).map(editorModel);
    if (relist !== update || JSON.stringify(models) === described) return;
    described = JSON.stringify(models);
    const stale = undos;
    undos = models.map((model) => ctx.models.register(model));
    for (const undo of stale) undo();
  };
  const update = (): Promise<void> =>
    (listing ??= list()
      .catch((error: unknown) => ctx.host.warn(`vscode.lm: ${messageOf(error)}`))
      .finally(() => (listing = undefined)));
  relist = update;
  void update();
  const listener = vscode.lm.onDidChangeChatModels(update);
  ctx.context.register({
    name: 'vscode-lm',
    // After a reload, a conversation can resume before the extension that has its model has started.
    async prepare({ conversation, settings, signal }) {
      const open = [...conversation.state.agents.values()].filter((agent) => agent.open || !agent.parent);
      const wanted = [settings.subagent.model, ...open.map(({ model }) => model || settings.model)];
      const missing = (): boolean => wanted.some((name) => name.includes('/') && !ctx.models.get(name));
      while (missing()) {
        await refreshEditorModels();
        if (!missing() || Date.now() > startedUpAt) return;
        await sleep(RELIST_MS, undefined, { signal });
      }
    },
  });
  return () => {
    relist = undefined;
    listener.dispose();
  };
};

export function register({ harness }: Session): vscode.Disposable {
  return { dispose: harness.plugins.use('vscode-lm', editorModels, 'built-in') };
}
