import type { ToolCallUpdate, ToolKind } from '@agentclientprotocol/sdk';
import type { Details } from '../../../../protocol/events';
import type { Listener } from '../adapter';
import { changedFile, commandDetails, textOf } from '../details';
import { newsOf } from './extension';

const NAMES: Partial<Record<ToolKind, string>> = { execute: 'bash', fetch: 'web_fetch' };

/** An update holds only what has changed, so this is all of them merged. */
export type Call = ToolCallUpdate & { shown?: boolean; printed?: string };

const fields = (value: unknown): Record<string, unknown> => (typeof value === 'object' ? { ...value } : {});

export function commandOf({ kind, rawInput }: Call): string | undefined {
  const { command } = fields(rawInput);
  if (kind !== 'execute') return undefined;
  return Array.isArray(command) ? command.join(' ') : typeof command === 'string' ? command : undefined;
}

function textIn({ content }: Call): string {
  return textOf(content?.flatMap((part) => (part.type === 'content' ? [part.content] : [])));
}

function detailsOf(call: Call): Details | undefined {
  const { details } = newsOf(call);
  // A change's number means nothing outside its own log.
  if (details?.kind === 'diff') return { ...details, files: details.files.map(({ change: _change, ...file }) => file) };
  if (details) return commandDetails(details.command, details.exitCode);
  const command = commandOf(call);
  if (command !== undefined) {
    const output = fields(call.rawOutput);
    return commandDetails(command, output.exit_code ?? output.exitCode ?? fields(output.metadata).exit);
  }
  if (call.status === 'failed') return undefined;
  const diffs = (call.content ?? []).flatMap((part) =>
    part.type === 'diff' ? changedFile(part.path, part.oldText ?? '', part.newText) : [],
  );
  const touched = ['edit', 'delete', 'move'].includes(call.kind ?? '') ? (call.locations ?? []) : [];
  const files = diffs.length > 0 ? diffs : touched.map(({ path }) => ({ path, added: 0, removed: 0, patch: '' }));
  return files.length > 0 ? { kind: 'diff', files } : undefined;
}

/** An ACP agent's tool calls, which arrive piece by piece. */
export class Calls {
  readonly #open = new Map<string, Call>();

  constructor(private readonly listener: Listener) {}

  /** `now` shows the call even if its input may be incomplete. */
  update(update: ToolCallUpdate, now = false): Call {
    const { listener } = this;
    const id = update.toolCallId;
    const known = Object.entries(update).filter(([, value]) => value !== null && value !== undefined);
    const call: Call = { toolCallId: id, ...this.#open.get(id), ...Object.fromEntries(known) };
    this.#open.set(id, call);
    if (!call.shown && (now || (call.status ?? 'pending') !== 'pending')) this.#show(call);
    const text = textIn(call);
    if (call.status === 'completed' || call.status === 'failed') {
      this.#open.delete(id);
      listener.result(id, { text, error: call.status === 'failed', details: detailsOf(call), refused: newsOf(call).refused });
    } else if (call.shown && text !== (call.printed ?? '')) {
      // Content replaces what came before.
      listener.output(id, text.startsWith(call.printed ?? '') ? text.slice(call.printed?.length) : text);
      call.printed = text;
    }
    return call;
  }

  clear(): void {
    this.#open.clear();
  }

  #show(call: Call): void {
    const { kind, title, locations, rawInput } = call;
    const { agent } = newsOf(call);
    const name = call.name ?? (kind && kind !== 'other' ? (NAMES[kind] ?? kind) : (title ?? 'tool'));
    const subject = call.name
      ? {}
      : { command: commandOf(call), file_path: kind === 'execute' ? undefined : locations?.[0]?.path };
    const described = call.name || title === name ? {} : { description: title };
    const known = Object.entries(subject).filter(([, value]) => value !== undefined);
    call.shown = true;
    this.listener.call(call.toolCallId, agent ? `${agent} › ${name}` : name, {
      ...described,
      ...fields(rawInput),
      ...Object.fromEntries(known),
    });
  }
}
