import {
  type AgentContext as Client,
  type ContentBlock,
  type PromptResponse,
  RequestError,
  type SessionModeState,
  type SessionUpdate,
} from '@agentclientprotocol/sdk';
import type { Conversation } from '../core/conversation';
import { describeOutcome } from '../core/results';
import type { UserMessage } from '../core/user-message';
import type { EventOf } from '../protocol/events';
import { narrowest, type Preset, PRESETS } from '../protocol/presets';
import { LEAD } from '../protocol/state';
import { askClient } from './requests';
import { Updates } from './updates';

const MODES: Record<Preset, { name: string; description: string }> = {
  'read-only': { name: 'Read-only', description: 'Changes nothing.' },
  workspace: { name: 'Workspace', description: 'Changes the workspace, and runs commands in a sandbox.' },
  full: { name: 'Full', description: 'Does anything, with no sandbox.' },
};

function messageFrom(blocks: ContentBlock[]): UserMessage {
  const message: Required<UserMessage> = { text: '', attachments: [], images: [] };
  const parts: string[] = [];
  for (const block of blocks) {
    if (block.type === 'text') parts.push(block.text);
    else if (block.type === 'resource_link') parts.push(`[${block.name}](${block.uri})`);
    else if (block.type === 'image') message.images.push({ mime: block.mimeType, data: Buffer.from(block.data, 'base64') });
    else if (block.type === 'resource' && 'text' in block.resource)
      message.attachments.push({ label: block.resource.uri, text: `${block.resource.uri}:\n${block.resource.text}` });
    else throw RequestError.invalidParams(undefined, 'a prompt can hold text, links, text files and images');
  }
  return { ...message, text: parts.join('\n') };
}

/** One conversation, as an ACP client sees it. */
export class ServedSession {
  readonly #updates: Updates;
  readonly #asking = new Map<number, AbortController>();
  #sent: Promise<unknown> = Promise.resolve();
  #cancelled = false;
  /** Why the work was stopped, when the client could do nothing about it. */
  #failure?: RequestError;

  constructor(
    private readonly conversation: Conversation,
    private readonly client: Client,
    private readonly options: { ceiling: Preset; forms: boolean },
  ) {
    // A preset that was chosen in an earlier process must not outrank this one's.
    if (conversation.state.preset) conversation.setPreset(conversation.harness.settings.permissions);
    this.#updates = new Updates(conversation, (update) => this.#send(update));
    conversation.subscribe((event) => {
      this.#updates.hear(event);
      if (event.type === 'asked') void this.#ask(event);
      if (event.type === 'answered') this.#asking.get(event.request)?.abort();
    });
  }

  get id(): string {
    return this.conversation.id;
  }

  get modes(): SessionModeState {
    const allowed = PRESETS.filter((preset) => narrowest(preset, this.options.ceiling) === preset);
    return {
      currentModeId: this.conversation.contextOf(LEAD).rights.preset,
      availableModes: allowed.map((id) => ({ id, ...MODES[id] })),
    };
  }

  setMode(id: string): void {
    const ids = this.modes.availableModes.map((mode) => mode.id);
    if (!ids.includes(id)) throw RequestError.invalidParams(undefined, `the modes are ${ids.join(', ')}`);
    this.conversation.setPreset(id as Preset);
  }

  async replay(): Promise<void> {
    this.#updates.replay();
    await this.#sent;
  }

  /** Ends when the whole tree is idle. A prompt that comes meanwhile is read at the lead's next step. */
  async prompt(blocks: ContentBlock[]): Promise<PromptResponse> {
    const { conversation } = this;
    this.#cancelled = false;
    this.#failure = undefined;
    await conversation.send(messageFrom(blocks));
    // Resuming takes a moment, in which a cancel finds nothing to stop.
    if (this.#cancelled) conversation.stop();
    await conversation.idle();
    await this.#sent;
    const ended = conversation.result();
    if (this.#cancelled) return { stopReason: 'cancelled' };
    const failure = this.#failure ?? conversation.log.suspended;
    if (failure) throw failure;
    if (ended?.outcome === 'failed') throw new Error(`Shoal ${describeOutcome(ended)}`);
    return { stopReason: ended?.outcome === 'stopped' ? 'cancelled' : ended?.outcome === 'cut-off' ? 'max_tokens' : 'end_turn' };
  }

  cancel(): void {
    this.#cancelled = true;
    this.conversation.stop();
  }

  close(): Promise<void> {
    this.#cancelled = true;
    return this.conversation.harness.dispose();
  }

  #send(update: SessionUpdate): void {
    this.#sent = this.client.notify('session/update', { sessionId: this.id, update }).catch(() => undefined);
  }

  async #ask(asked: EventOf<'asked'>): Promise<void> {
    const { conversation, client } = this;
    const { ask, seq } = asked;
    const controller = new AbortController();
    this.#asking.set(seq, controller);
    // ACP has no way to give a key.
    const needsKey = ask.kind === 'pause' && ask.cause === 'key';
    const answer = needsKey
      ? undefined
      : await askClient(conversation, client, asked, { ...this.options, signal: controller.signal });
    this.#asking.delete(seq);
    if (conversation.log.suspended || !conversation.state.requests.has(seq)) return;
    if (ask.kind !== 'pause' || answer?.decision === 'allow')
      return conversation.answer(seq, answer ?? { decision: 'unattended' });
    this.#failure = new RequestError((needsKey ? RequestError.authRequired() : RequestError.internalError()).code, ask.message);
    conversation.answer(seq, { decision: 'deny' });
  }
}
