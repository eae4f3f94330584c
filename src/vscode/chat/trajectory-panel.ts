import { setImmediate as breathe } from 'node:timers/promises';
import * as vscode from 'vscode';
import type { Conversation } from '../../core/conversation';
import { type TrajectoryAction, trajectoryAction } from '../../protocol/view/messages';
import { PAGE_SPANS, Timeline } from '../../protocol/view/timeline';
import type { Inspection, Span, TrajectoryView } from '../../protocol/view/trajectory';
import { showError } from '../messages';
import type { Session } from '../session';
import { Channel } from './channel';
import { type Findings, inspect, listed } from './inspect';

const EVENTS_PER_BREATH = 1000;
const REDRAW_MS = 200;

interface Shown {
  conversation: Conversation;
  timeline: Timeline;
  reading?: boolean;
  /** Where the page of spans ends. Undefined follows the present. */
  end?: number;
  selected?: { seq: number; findings: Findings; toggled: Set<string> };
}

/** The trajectory of the conversation that the chat shows, in an editor tab. */
export class TrajectoryPanel implements vscode.Disposable {
  readonly #panel = vscode.window.createWebviewPanel('shoal.trajectory', vscode.l10n.t('Trajectory'), vscode.ViewColumn.Active);
  readonly #channel: Channel<TrajectoryAction>;
  #shown!: Shown;
  #closed = false;

  constructor(session: Session, closed: () => void) {
    this.#channel = new Channel(this.#panel.webview, session.context.extensionUri, {
      name: 'trajectory',
      actions: trajectoryAction,
      view: () => this.#view(),
      handle: (action) => this.#handle(action),
      visible: () => this.#panel.visible,
    });
    const listeners = vscode.Disposable.from(
      this.#channel,
      session.onDidChangeConversation((conversation) => this.#show(conversation)),
      session.onEvent(({ conversation, event }) => {
        if (conversation === this.#shown.conversation && ('seq' in event || event.type === 'suspended')) this.#catchUp();
      }),
      this.#panel.onDidChangeViewState(() => this.#channel.invalidate(0)),
    );
    this.#panel.onDidDispose(() => {
      this.#closed = true;
      listeners.dispose();
      closed();
    });
    this.#show(session.conversation);
  }

  reveal(): void {
    this.#panel.reveal();
  }

  dispose(): void {
    this.#panel.dispose();
  }

  #show(conversation: Conversation): void {
    this.#shown = { conversation, timeline: new Timeline(conversation.state) };
    this.#catchUp();
  }

  #catchUp(): void {
    const shown = this.#shown;
    if (shown.reading) return;
    shown.reading = true;
    this.#read(shown).catch((error: unknown) => shown === this.#shown && showError(error));
  }

  /** Reads what the timeline lacks a little at a time, so that neither a long log nor a busy one stalls the editor. */
  async #read(shown: Shown): Promise<void> {
    const { conversation, timeline } = shown;
    do {
      await breathe();
      if (this.#closed || shown !== this.#shown) return;
      const lasting = this.#selectedSpan()?.to === undefined;
      const last = Math.min(conversation.state.seq, timeline.seq + EVENTS_PER_BREATH);
      while (timeline.seq < last) timeline.apply(conversation.log.read(timeline.seq + 1));
      const { selected } = shown;
      if (selected && lasting && this.#selectedSpan()?.to !== undefined)
        selected.findings = await inspect(conversation, selected.seq);
    } while (timeline.seq < conversation.state.seq);
    shown.reading = false;
    this.#channel.invalidate(REDRAW_MS);
  }

  #selectedSpan(): Span | undefined {
    const { timeline, selected } = this.#shown;
    return selected && timeline.spans.findLast(({ key }) => key === selected.seq);
  }

  #view(): TrajectoryView {
    const { conversation, timeline, end } = this.#shown;
    const { id, title, spent } = conversation.state;
    return { key: id, title, spent: { ...spent }, ...timeline.page(end), selected: this.#inspection() };
  }

  #inspection(): Inspection | undefined {
    const { conversation, selected } = this.#shown;
    const span = this.#selectedSpan();
    if (!selected || !span) return undefined;
    const { key, agent, kind, label, from, to } = span;
    const { findings, toggled } = selected;
    const ms = to === undefined ? undefined : to - from;
    return { key, agent, owner: conversation.agent(agent).label, kind, label, ms, ...findings, ...listed(findings, toggled) };
  }

  async #handle(action: TrajectoryAction): Promise<void> {
    const shown = this.#shown;
    switch (action.type) {
      case 'openAgent':
        return vscode.commands.executeCommand('shoal.openAgent', { agent: action.agent });
      case 'select': {
        const { seq } = action;
        shown.selected =
          seq === undefined ? undefined : { seq, findings: await inspect(shown.conversation, seq), toggled: new Set() };
        return;
      }
      case 'toggle':
        if (!shown.selected?.toggled.delete(action.key)) shown.selected?.toggled.add(action.key);
        return;
      case 'page': {
        const { length } = shown.timeline.spans;
        const end = Math.max(PAGE_SPANS, (shown.end ?? length) + (action.to === 'later' ? PAGE_SPANS : -PAGE_SPANS));
        shown.end = end < length ? end : undefined;
      }
    }
  }
}
