import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import * as vscode from 'vscode';
import { rightsOf } from '../../core/policy';
import { type Attachment, type ChatAction, chatAction } from '../../protocol/view/messages';
import type { Session } from '../session';
import { messageFrom } from './attachments';
import { Channel } from './channel';
import { DraftImages } from './draft-images';
import { insertText, openFile } from './editors';
import type { Mentions } from './mentions';
import { Presenter } from './presenter';

/** The chat view's host side. It outlives the page, which can be destroyed and loaded again at any moment. */
export class ChatPane implements vscode.Disposable {
  readonly #disposables: vscode.Disposable;
  readonly #draftImages: DraftImages;
  #mentions?: Mentions;
  #presenter: Presenter;
  #channel?: Channel<ChatAction>;
  #modelReady = true;
  #modelChecks = 0;
  #tokenColours: Record<string, string> = {};
  /** A request for focus that came before the view did. */
  #unfocused?: Attachment[];

  constructor(private readonly session: Session) {
    const { storageUri, globalStorageUri } = session.context;
    this.#draftImages = new DraftImages(join((storageUri ?? globalStorageUri).fsPath, 'drafts'));
    this.#presenter = this.#present();
    this.#disposables = vscode.Disposable.from(
      session.onDidChangeConversation(() => {
        this.#presenter.dispose();
        this.#presenter = this.#present();
        void this.#checkModel();
      }),
      vscode.window.onDidChangeActiveColorTheme(() => void this.#readTheme()),
      { dispose: session.harness.onChange(() => void this.#checkModel()) },
    );
  }

  async attach(view: vscode.WebviewView): Promise<void> {
    const { session } = this;
    const channel = new Channel(view.webview, session.context.extensionUri, {
      name: 'chat',
      actions: chatAction,
      view: () => ({ ...this.#presenter.view(this.#modelReady), tokenColours: this.#tokenColours }),
      handle: (action) => this.#handle(action),
      visible: () => view.visible,
    });
    this.#channel = channel;
    session.chatVisible = view.visible;
    view.onDidChangeVisibility(() => {
      session.chatVisible = view.visible;
      channel.invalidate(0);
    });
    view.onDidDispose(() => {
      channel.dispose();
      if (this.#channel !== channel) return;
      this.#channel = undefined;
      session.chatVisible = false;
    });
    if (this.#unfocused) this.focus(this.#unfocused);
    void this.#readTheme();
    await this.#checkModel();
  }

  show(agent: string, call?: number): void {
    this.#presenter.show(agent, call);
    void this.#checkModel();
  }

  focus(attachments: Attachment[]): void {
    this.#unfocused = this.#channel ? undefined : attachments;
    this.#channel?.post({ type: 'focus', attachments });
  }

  dispose(): void {
    this.#disposables.dispose();
    this.#presenter.dispose();
    this.#channel?.dispose();
  }

  #present(): Presenter {
    return new Presenter(this.session.conversation, (delayMs) => this.#channel?.invalidate(delayMs));
  }

  async #readTheme(): Promise<void> {
    this.#tokenColours = await (await import('./token-colours')).tokenColours();
    this.#channel?.invalidate();
  }

  async #checkModel(): Promise<void> {
    const { harness } = this.session;
    const check = ++this.#modelChecks;
    this.#channel?.invalidate(0);
    await harness.plugins.loaded();
    const model = harness.findModel(this.#presenter.agent.model);
    const ready = model !== undefined && ((await model.ready?.().catch(() => false)) ?? true);
    if (check !== this.#modelChecks) return;
    this.#modelReady = ready;
    this.#channel?.invalidate(0);
  }

  async #handle(action: ChatAction): Promise<unknown> {
    const { conversation, pager, open, agent } = this.#presenter;
    switch (action.type) {
      case 'command':
        await vscode.commands.executeCommand(`shoal.${action.command}`, action.target);
        return this.#checkModel();
      case 'show':
        return this.show(action.agent);
      case 'expand':
        return void open[action.open ? 'add' : 'delete'](action.key);
      case 'page':
        return pager.turn(action.to);
      case 'follow':
        return void (pager.following = action.following);
      case 'send':
        if (pager.to !== Infinity) pager.turn('latest');
        return conversation.send(await messageFrom(action.draft), action.agent);
      case 'saveImages':
        return this.#draftImages.save(action.draft, action.images);
      case 'loadImages':
        return this.#draftImages.load(action.draft);
      case 'resend':
        return conversation.resend(action.seq, action.text);
      case 'retry':
        return conversation.retry(action.agent);
      case 'interrupt':
        return void conversation.interrupt(action.agent);
      case 'stop':
        return conversation.stop(action.agent);
      case 'move':
        return conversation.jobs.move(action.call);
      case 'resume':
        return conversation.resume();
      case 'answer':
        return conversation.answer(action.request, { decision: action.decision, text: action.text });
      case 'mentions':
        this.#mentions ??= new (await import('./mentions')).Mentions(this.session.host);
        return this.#mentions.search(action.query);
      case 'image': {
        const image = conversation.log.read<'message'>(action.seq).images?.[action.index];
        return image && `data:${image.mime};base64,${await readFile(image.file, 'base64')}`;
      }
      case 'open':
        return openFile(action.path, action.line, rightsOf(conversation, agent).roots);
      case 'copy':
        return vscode.env.clipboard.writeText(action.text);
      case 'insert':
        return insertText(action.text);
    }
  }
}
