import { randomUUID } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { createServer, type Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import type * as vscode from 'vscode';

export type HostFunction<Argument, Result> = (api: typeof vscode, argument: Argument) => Result;

/** The test's end of the line to the extension in driver/, which calls in from each extension host as it starts. */
export class Driver {
  readonly path = join(process.platform === 'win32' ? '\\\\.\\pipe' : tmpdir(), `shoal-driver-${randomUUID()}`);
  readonly #events = new EventEmitter();
  #socket?: Socket;
  readonly #server = createServer((socket) => {
    this.#socket = socket.on('error', () => {});
    createInterface(socket)
      .on('error', () => {})
      .on('line', (line) => {
        const reply = JSON.parse(line);
        this.#events.emit(reply.id, reply);
      });
    this.#events.emit('host');
  }).listen(this.path);

  /** Makes later calls wait for the next extension host. */
  forgetHost() {
    this.#socket?.destroy();
    this.#socket = undefined;
  }

  async evaluate<Argument, Result>(action: HostFunction<Argument, Result>, argument?: Argument): Promise<Awaited<Result>> {
    if (!this.#socket) await once(this.#events, 'host', { signal: AbortSignal.timeout(120_000) });
    const id = randomUUID();
    this.#socket!.write(`${JSON.stringify({ id, source: action.toString(), argument })}\n`);
    const [{ value, error }] = await once(this.#events, id);
    if (error) throw new Error(`In the extension host: ${error}`);
    return value;
  }

  close() {
    this.forgetHost();
    this.#server.close();
  }
}
