import type { CompletionUsage } from 'openai/resources/completions';
import type { ModelReply, ModelSink } from '../../core/model';
import { CallAssembler } from './call-assembler';
import type { ChatNative } from './chat-request';
import { Complaint } from './failure';
import type { Metered, Reader } from './wire';

// Looser than the client's types: compatible servers leave out, null and add fields.
type Loose<T> = { [K in keyof T]?: T[K] | null };
type WireUsage = Loose<CompletionUsage & { prompt_cache_hit_tokens: number; cached_tokens: number; cost: number }>;
type Detail = Record<string, unknown>;
type WireCall = Loose<{
  index: number;
  id: string;
  function: Loose<{ name: string; arguments: unknown }>;
  extra_content: unknown;
}>;
type Delta = Loose<{
  content: string | { text?: string }[];
  refusal: string;
  reasoning_content: string;
  reasoning: string;
  reasoning_details: Detail[];
  tool_calls: WireCall[];
}>;
type Choice = Loose<{ delta: Delta; message: Delta; finish_reason: string; usage: WireUsage; error: unknown }>;
type Chunk = Loose<{ choices: Choice[]; usage: WireUsage; error: unknown; object: string }>;

const FAILED =
  /^(error|abort(ed)?|network_error|insufficient_system_resource|content_filter|sensitive|model_context_window_exceeded)$/;
const CUT = /^(length|max_tokens|repetition)$/;

function metered(usage: WireUsage): Metered {
  const { prompt_tokens_details: details } = usage;
  const input = usage.prompt_tokens ?? 0;
  return {
    input,
    cached: usage.prompt_cache_hit_tokens ?? details?.cached_tokens ?? usage.cached_tokens ?? 0,
    // Some servers count thinking only in the total.
    output: Math.max(usage.completion_tokens ?? 0, (usage.total_tokens ?? 0) - input),
    cacheWrite: details?.cache_write_tokens,
    cost: typeof usage.cost === 'number' ? usage.cost : undefined,
  };
}

export class ChatReader implements Reader {
  finish?: ModelReply['finish'];
  usage?: Metered;
  #field?: ChatNative['field'];
  #details?: Detail[];
  #streamed = false;
  /** Some servers give a finish reason after each call, so one that output has followed is not the end. */
  #wentOn = false;
  readonly #calls: CallAssembler;

  constructor(
    private readonly model: string,
    private readonly sink: ModelSink,
  ) {
    this.#calls = new CallAssembler((call) => sink.call(call));
  }

  read(chunk: Chunk): void {
    const choice = chunk.choices?.[0];
    const usage = chunk.usage ?? choice?.usage;
    if (usage?.prompt_tokens) this.usage = metered(usage);
    const error = chunk.error ?? choice?.error ?? (chunk.object === 'error' ? chunk : undefined);
    if (error) throw new Complaint(error);
    if (choice?.delta) this.#readDelta(choice.delta);
    // A server that ignores `stream` sends the whole message, and some that stream repeat it at the end.
    if (choice?.message && !this.#streamed) this.#readDelta(choice.message);
    const reason = choice?.finish_reason?.toLowerCase();
    if (!reason) return;
    if (FAILED.test(reason)) throw new Complaint({ code: reason, message: `the reply ended with "${reason}"` });
    this.#wentOn = false;
    this.finish = this.finish === 'length' || CUT.test(reason) ? 'length' : 'stop';
  }

  close(broke: boolean): void {
    if (broke && this.#wentOn) this.finish = undefined;
    if (this.finish === 'stop') this.#calls.finish();
    const native = { field: this.#field, details: this.#details, signatures: this.#calls.signatures() };
    if (native.field ?? native.details ?? native.signatures)
      this.sink.native({ model: this.model, ...native } satisfies ChatNative);
  }

  #readDelta({ content, refusal, reasoning_content, reasoning, reasoning_details, tool_calls }: Delta): void {
    if (reasoning_content) this.sink.reasoning(reasoning_content);
    else if (reasoning && typeof reasoning === 'string') {
      this.#field = 'reasoning';
      this.sink.reasoning(reasoning);
    }
    const text = Array.isArray(content) ? content.map((part) => part.text ?? '').join('') : content || refusal;
    if (text || tool_calls?.length) this.#streamed = this.#wentOn = true;
    if (text) this.sink.text(text);
    if (reasoning_details) for (const detail of reasoning_details) this.#addDetail(detail);
    if (!tool_calls) return;
    for (const { index, id, function: called, extra_content: signature } of tool_calls) {
      const given = called?.arguments ?? '';
      this.sink.progress();
      this.#calls.add({
        index,
        id,
        name: called?.name,
        args: typeof given === 'string' ? given : JSON.stringify(given),
        signature,
      });
    }
  }

  /** Pieces of one text or summary are joined. Encrypted ones each stand alone. */
  #addDetail(piece: Detail): void {
    this.sink.progress();
    const last = (this.#details ??= []).at(-1);
    const continues = last && (piece.type ?? last.type) === last.type && piece.index === last.index && !piece.data;
    if (!continues) return void this.#details.push({ ...piece });
    for (const [name, value] of Object.entries(piece)) {
      const before = last[name];
      const joins = (name === 'text' || name === 'summary') && typeof before === 'string' && typeof value === 'string';
      last[name] = joins ? before + value : value || before;
    }
  }
}
