import { PassThrough } from 'node:stream';
import stripAnsi from 'strip-ansi';
import { parseJson } from '../../../protocol/json';
import { inert, messageOf } from '../../../protocol/text';
import { Lines, type Program, startProgram } from '../../../system/processes';

export interface Launch {
  command: string;
  args: string[];
  cwd: string;
  env: Record<string, string | undefined>;
}

export type Message = Record<string, unknown>;

const MOST_LINE_CHARS = 64_000_000;
const MOST_STRAY_LINES = 1000;
const QUOTED_CHARS = 600;

function parse(line: string): Message | undefined {
  return line.trimStart().startsWith('{') ? (parseJson(line) as Message | undefined) : undefined;
}

/** A program that speaks JSON, one object a line. Other lines, such as a login banner, are kept to explain a failure. */
export class Wire {
  /** Can be written before the program has started. */
  readonly input = new PassThrough().on('error', () => undefined);
  onMessage: (message: Message, line: string) => void = () => undefined;
  heardAt = Date.now();
  readonly #failure = new AbortController();
  /** Aborts, with an error that says why, once the program is of no more use. */
  readonly signal = this.#failure.signal;
  readonly #lines = new Lines();
  #program?: Promise<Program | undefined>;
  #printed = '';
  #strays = 0;

  constructor(
    private readonly title: string,
    /** What the user can do when it fails. */
    private readonly advice: string,
  ) {}

  start({ command, args, cwd, env }: Launch): void {
    if (this.signal.aborted) return;
    this.#program = startProgram(command, args, { cwd, env }).then(
      (program) => this.#attach(program),
      (error: unknown) => void this.#failure.abort(new Error(`${messageOf(error)} ${this.advice}`)),
    );
  }

  send(message: object): void {
    if (this.input.writable) this.input.write(`${JSON.stringify(message)}\n`);
  }

  /** `what` completes "<the program> …". */
  fail(what: string): void {
    const printed = inert(stripAnsi(this.#printed + this.#lines.partial.slice(0, QUOTED_CHARS))).trim();
    const quote = printed && `\nIt printed: ${printed.slice(-QUOTED_CHARS).toWellFormed()}`;
    this.#failure.abort(new Error(`${this.title} ${what}. ${this.advice}${quote}`));
  }

  /** Closes its input, on which most programs save their state and exit. */
  async hangUp(): Promise<void> {
    this.input.end();
    await (
      await this.#program
    )?.exited;
  }

  /** Resolves when the program and all that it started are gone. */
  async kill(graceMs?: number): Promise<void> {
    this.fail('was closed');
    await (await this.#program)?.kill(graceMs);
  }

  #attach(program: Program): Program {
    this.input.pipe(program.stdin);
    program.stdout.setEncoding('utf8').on('data', (text: string) => this.#read(text));
    program.stderr.setEncoding('utf8').on('data', (text: string) => this.#keep(text));
    void program.exited.then(({ code, signal }) =>
      this.#failSoon(signal ? `was killed by ${signal}` : `exited with code ${code}`),
    );
    return program;
  }

  /** Its last messages are still on their way through the adapter, and may say more. */
  #failSoon(what: string): void {
    setImmediate(() => this.fail(what));
  }

  #keep(text: string): void {
    this.#printed = (this.#printed + text).slice(-4 * QUOTED_CHARS);
  }

  #read(text: string): void {
    if (this.signal.aborted) return;
    for (const line of this.#lines.push(text)) if (line.trim() && !this.signal.aborted) this.#receive(line);
    if (this.#lines.partial.length > MOST_LINE_CHARS) this.fail('sent a line of over 64 MB');
  }

  #receive(line: string): void {
    const message = parse(line);
    if (!message) {
      this.#keep(`${line.slice(0, QUOTED_CHARS)}\n`);
      if (this.#strays++ === MOST_STRAY_LINES) this.#failSoon('prints text that is not part of its protocol');
      return;
    }
    this.#strays = 0;
    this.heardAt = Date.now();
    try {
      this.onMessage(message, line);
    } catch (error) {
      this.fail(`sent a message that Shoal cannot read (${messageOf(error)})`);
    }
  }
}
