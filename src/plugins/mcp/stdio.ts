import { ReadBuffer, serializeMessage } from '@modelcontextprotocol/sdk/shared/stdio.js';
import type { Transport } from '@modelcontextprotocol/sdk/shared/transport.js';
import type { JSONRPCMessage } from '@modelcontextprotocol/sdk/types.js';
import { messageOf, oneLine } from '../../protocol/text';
import type { Program } from '../../system/processes';

const KEPT_ERROR_CHARS = 600;
const LEAVE_MS = 300;

/** The SDK's own transport ends only its direct child, and nothing when the host is killed. */
export class ProgramTransport implements Transport {
  onclose?: Transport['onclose'];
  onmessage?: Transport['onmessage'];
  /** How the server ended, with its last words. */
  ending?: string;
  #errors = '';

  constructor(private readonly program: Program) {}

  start(): Promise<void> {
    const { stdout, stderr, exited } = this.program;
    const buffer = new ReadBuffer();
    stderr.setEncoding('utf8').on('data', (text: string) => (this.#errors = (this.#errors + text).slice(-KEPT_ERROR_CHARS)));
    stdout.on('data', (chunk: Buffer) => {
      try {
        buffer.append(chunk);
        this.#deliver(buffer);
      } catch (error) {
        this.ending = `It was ended: ${messageOf(error)}.`;
        void this.program.kill();
      }
    });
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

  #deliver(buffer: ReadBuffer): void {
    for (;;) {
      try {
        const message = buffer.readMessage();
        if (!message) return;
        this.onmessage?.(message);
      } catch {
        // Many servers print a banner or a log line among their messages.
      }
    }
  }
}
