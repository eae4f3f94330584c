import type { ModelSink } from '../../core/model';
import type { ToolCall } from '../../protocol/events';

type Channel = 'text' | 'reasoning';

/** Joins the deltas that arrived together, since each one passed on goes through every listener. Their order is kept. */
export class JoinedSink implements ModelSink {
  #channel: Channel = 'text';
  #pieces: string[] = [];

  constructor(private readonly sink: ModelSink) {}

  text(delta: string): void {
    this.#add('text', delta);
  }

  reasoning(delta: string): void {
    this.#add('reasoning', delta);
  }

  call(call: ToolCall): void {
    this.flush();
    this.sink.call(call);
  }

  native(data: unknown): void {
    this.sink.native(data);
  }

  progress(): void {
    this.sink.progress();
  }

  queued(): void {
    this.sink.queued();
  }

  flush(): void {
    if (this.#pieces.length > 0) this.sink[this.#channel](this.#pieces.splice(0).join(''));
  }

  #add(channel: Channel, delta: string): void {
    if (channel !== this.#channel) this.flush();
    this.#channel = channel;
    this.#pieces.push(delta);
  }
}
