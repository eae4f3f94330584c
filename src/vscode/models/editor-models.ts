import { setTimeout as sleep } from 'node:timers/promises';
import * as vscode from 'vscode';
import { deferred } from '../../core/abort';
import type { Model } from '../../core/model';
import type { Plugin } from '../../core/plugin';
import { messageOf } from '../../protocol/text';

export const EDITOR_SERVER = 'vscode.lm:';
/** How long after activation other extensions get to start, sign in and offer their models. */
const START_UP_MS = 20_000;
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

/** The language models that other extensions give to VS Code, such as Copilot's. They need no key of Shoal's. */
export const editorModels: Plugin = (ctx) => {
  let undos: (() => void)[] = [];
  let listing = Promise.resolve();
  let listed = deferred<void>();
  const started = sleep(START_UP_MS, true, { ref: false });
  const list = async (): Promise<void> => {
    const chats = await vscode.lm.selectChatModels();
    const stale = undos;
    undos = chats.map((chat) => ctx.models.register(editorModel(chat)));
    for (const undo of stale) undo();
    listed.resolve();
    listed = deferred();
  };
  const update = (): void => {
    listing = listing.then(list).catch((error: unknown) => ctx.host.warn(`vscode.lm: ${messageOf(error)}`));
  };
  update();
  const listener = vscode.lm.onDidChangeChatModels(update);
  ctx.context.register({
    name: 'vscode-lm',
    // After a reload, a conversation can resume before the extension that has its model has started.
    async prepare({ conversation, settings }) {
      const open = [...conversation.state.agents.values()].filter((agent) => agent.open || !agent.parent);
      const wanted = [settings.model, settings.subagent.model, ...open.map(({ model }) => model)];
      while (wanted.some((name) => name?.includes('/') && !ctx.models.get(name)))
        if (await Promise.race([started, listed.promise])) return;
    },
  });
  return () => void listener.dispose();
};
