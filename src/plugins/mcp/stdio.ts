import { deserializeMessage, serializeMessage } from '@modelcontextprotocol/sdk/shared/stdio.js';
import type { JSONRPCMessage } from '@modelcontextprotocol/sdk/types.js';
import { oneLine } from '../../protocol/text';
import { Lines, type Program } from '../../system/processes';
import { MOST_MESSAGE_BYTES, type ServerTransport, TOO_LONG } from './transport';

const KEPT_ERROR_CHARS = 600;
const LEAVE_MS = 300;
const MOST_STRAY_LINES = 100_000;

/** The SDK's own transport ends only its direct child, and nothing when the host is killed. */
export class ProgramTransport implements ServerTransport {
  onclose?: ServerTransport['onclose'];
  onmessage?: ServerTransport['onmessage'];
  ending?: string;
  readonly #lines = new Lines();
  #errors = '';
  #strays = 0;

  constructor(private readonly program: Program) {}

  start(): Promise<void> {
    const { stdout, stderr, exited } = this.program;
    stderr.setEncoding('utf8').on('data', (text: string) => (this.#errors = (this.#errors + text).slice(-KEPT_ERROR_CHARS)));
    stdout.setEncoding('utf8').on('data', (text: string) => this.#read(text));
    void exited.then(({ code, signal }) => {
      this.ending ??= `It exited with ${signal ?? `code ${code}`}. ${oneLine(this.#errors, KEPT_ERROR_CHARS)}`.trim();
      this.onclose?.();
    });
    return Promise.resolve();
  }

  send(message: JSONRPCMessage): Promise<void> {
    this.program.stdin.write(serializeMessage(message));
    return Promise.resolve();
  }

  async close(): Promise<void> {
    this.program.stdin.end();
    const timer = setTimeout(() => void this.program.kill(), LEAVE_MS);
    await this.program.exited;
    clearTimeout(timer);
    await this.program.kill();
  }

  #read(text: string): void {
    if (this.ending) return;
    for (const line of this.#lines.push(text)) this.#deliver(line);
    if (this.#lines.partial.length > MOST_MESSAGE_BYTES) this.ending = TOO_LONG;
    if (this.#strays > MOST_STRAY_LINES) this.ending = 'It prints text that is not part of its protocol.';
    if (this.ending) void this.program.kill();
  }

  #deliver(line: string): void {
    try {
      // Many servers print a banner or a log line among their messages.
      this.#strays++;
      if (!line.trimStart().startsWith('{')) return;
      this.onmessage?.(deserializeMessage(line));
      this.#strays = 0;
    } catch {
      // A log line can be JSON too.
    }
  }
}
