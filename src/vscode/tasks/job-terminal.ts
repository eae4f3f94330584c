import { stripVTControlCharacters } from 'node:util';
import * as vscode from 'vscode';
import type { Conversation } from '../../core/conversation';
import { Tail } from '../../core/tail';
import type { JobState } from '../../protocol/state';
import { inert } from '../../protocol/text';
import { statusLabel } from '../labels';
import { throttle } from '../throttle';

/** Text with nothing in it that a terminal would obey. */
export function plainText(text: string): string {
  return inert(stripVTControlCharacters(text).replace(/\r\n?/g, '\n'));
}

/** Shows one job's output. A flood of it is thinned to its tail, ten times a second. */
export class JobTerminal implements vscode.Pseudoterminal {
  readonly #written = new vscode.EventEmitter<string>();
  readonly onDidWrite = this.#written.event;
  readonly #closed = new vscode.EventEmitter<number>();
  readonly onDidClose = this.#closed.event;
  readonly #tail = new Tail();
  readonly #flushSoon = throttle(100, () => this.#flush());
  #shown = 0;
  #unsubscribe?: () => void;

  constructor(
    private readonly conversation: Conversation,
    private readonly job: JobState,
    /** What to do for Ctrl+C, and when the terminal is closed while the job runs. */
    private readonly hooks: { interrupt(): void; close?(): void; exit?: boolean },
  ) {}

  open(): void {
    const { conversation, job } = this;
    this.#tail.push(conversation.jobs.tail(job.call));
    this.#flush();
    if (job.status !== 'running' || conversation.log.suspended) return this.#end();
    this.#unsubscribe = conversation.subscribe((event) => {
      if (event.type === 'suspended' || (event.type === 'job-end' && event.job === job.job)) this.#end();
      if (event.type !== 'tool-output' || event.call !== job.call) return;
      this.#tail.push(event.text);
      this.#flushSoon();
    });
  }

  handleInput(data: string): void {
    if (data === '\x03') this.hooks.interrupt();
  }

  close(): void {
    this.#unsubscribe?.();
    this.#flushSoon.dispose();
    if (this.job.status === 'running') this.hooks.close?.();
  }

  #end(): void {
    const { job, status, end } = this.job;
    const { log } = this.conversation;
    this.#unsubscribe?.();
    if (this.#tail.length === 0 && end && !log.suspended) this.#tail.push(log.read<'job-end'>(end).text);
    this.#tail.push(`\n[${job}: ${statusLabel(status === 'running' ? 'stopped' : status)}]\n`);
    this.#flush();
    // With any other code, VS Code says that the task failed to launch.
    if (this.hooks.exit) this.#closed.fire(0);
  }

  #flush(): void {
    const text = this.#tail.since(this.#shown);
    this.#shown = this.#tail.length;
    if (text) this.#written.fire(plainText(text).replaceAll('\n', '\r\n'));
  }
}
