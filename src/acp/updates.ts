// A conversation's events as ACP updates: the lead's words, and the calls and spending of the whole tree.
import { resolve } from 'node:path';
import type { SessionUpdate, ToolCallContent, ToolKind } from '@agentclientprotocol/sdk';
import type { Conversation } from '../core/conversation';
import { withNews } from '../plugins/providers/external/acp/extension';
import type { Event, EventOf, Live, Usage } from '../protocol/events';
import { LEAD } from '../protocol/state';
import { describeCall, inputOf } from '../protocol/tree';

const KINDS = new Map<string, ToolKind>([
  ['read', 'read'],
  ['glob', 'search'],
  ['grep', 'search'],
  ['write', 'edit'],
  ['edit', 'edit'],
  ['move', 'move'],
  ['delete', 'delete'],
  ['bash', 'execute'],
  ['web_fetch', 'fetch'],
]);
const CHUNKS = { text: 'agent_message_chunk', reasoning: 'agent_thought_chunk' } as const;
/** An update carries all the output so far, so a long one is cut off until its result. */
const MOST_LIVE_CHARS = 16_000;

const textContent = (text: string): ToolCallContent => ({ type: 'content', content: { type: 'text', text } });

export class Updates {
  readonly #printed = new Map<number, string>();
  #message = 0;
  /** The lead has streamed text that is not logged yet. */
  #unlogged = false;

  constructor(
    private readonly conversation: Conversation,
    private readonly send: (update: SessionUpdate) => void,
  ) {}

  hear(event: Event | Live): void {
    switch (event.type) {
      case 'step':
        if (event.agent === LEAD) this.#message = event.seq;
        return;
      case 'delta':
        if (event.agent !== LEAD) return;
        this.#unlogged ||= event.channel === 'text';
        return this.#chunk(event.channel, event.text);
      case 'activity':
        if (event.agent !== LEAD || !this.#unlogged || this.conversation.activity(LEAD)?.text) return;
        this.#unlogged = false;
        return this.send({ sessionUpdate: CHUNKS.text, content: { type: 'text', text: '\n\n' }, ...withNews({ discard: true }) });
      case 'output':
        if (event.agent === LEAD) this.#unlogged = false;
        return this.#call(event);
      case 'tool-output':
        return this.#output(event.call, event.text);
      case 'result':
        return this.#result(event);
      case 'step-end':
      case 'usage':
        if (event.usage) this.#spent(event.usage, event.cost);
    }
  }

  /** The lead's past, for `session/load`. */
  replay(): void {
    for (const event of this.conversation.log.events(this.conversation.lead)) {
      if (event.type === 'message' && event.kind === 'user')
        this.send({
          sessionUpdate: 'user_message_chunk',
          messageId: String(event.seq),
          content: { type: 'text', text: event.text },
        });
      if (event.type === 'output') for (const channel of ['reasoning', 'text'] as const) this.#chunk(channel, event[channel]);
      if (event.type === 'step' || event.type === 'output' || event.type === 'result') this.hear(event);
    }
  }

  #chunk(channel: keyof typeof CHUNKS, text: string | undefined): void {
    if (text)
      this.send({ sessionUpdate: CHUNKS[channel], messageId: `${channel}-${this.#message}`, content: { type: 'text', text } });
  }

  #call({ seq, agent: id, call }: EventOf<'output'>): void {
    if (!call) return;
    const { agent, rights } = this.conversation.contextOf(id);
    const label = agent.parent && agent.label;
    const input = inputOf(call);
    this.#printed.set(seq, '');
    this.send({
      sessionUpdate: 'tool_call',
      toolCallId: String(seq),
      name: call.name,
      title: [label, describeCall(call, rights.cwd)].filter(Boolean).join(' › '),
      kind: KINDS.get(call.name) ?? 'other',
      status: 'in_progress',
      rawInput: input,
      locations: typeof input.file_path === 'string' ? [{ path: resolve(rights.cwd ?? '', input.file_path) }] : [],
      ...withNews({ agent: label }),
    });
  }

  #output(call: number, text: string): void {
    const before = this.#printed.get(call);
    if (before === undefined || before.length >= MOST_LIVE_CHARS) return;
    const printed = (before + text).slice(0, MOST_LIVE_CHARS);
    this.#printed.set(call, printed);
    this.send({ sessionUpdate: 'tool_call_update', toolCallId: String(call), content: [textContent(printed)] });
  }

  #result({ call, text, error, details, refused }: EventOf<'result'>): void {
    this.#printed.delete(call);
    const content = [textContent(text)];
    const [file] = details?.kind === 'diff' ? details.files : [];
    const made = file && this.conversation.log.read<'output'>(call).call;
    const { old_string: oldText = null, new_string, content: whole } = made ? inputOf(made) : {};
    const newText = new_string ?? whole;
    if (file && typeof newText === 'string')
      content.push({ type: 'diff', path: file.path, oldText: oldText as string | null, newText });
    const status = error ? 'failed' : 'completed';
    this.send({
      sessionUpdate: 'tool_call_update',
      toolCallId: String(call),
      status,
      content,
      ...withNews({ details, refused }),
    });
  }

  #spent(usage: Usage, cost: number | undefined): void {
    const { lead, harness, state } = this.conversation;
    this.send({
      sessionUpdate: 'usage_update',
      used: lead.contextTokens,
      size: harness.findModel(lead.model)?.contextWindow ?? lead.contextTokens,
      cost: state.spent.unpriced ? undefined : { amount: state.spent.cost, currency: 'USD' },
      ...withNews({ spent: { ...usage, cost } }),
    });
  }
}
