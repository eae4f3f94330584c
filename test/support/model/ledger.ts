import { createHash } from 'node:crypto';
import { partOf, type Part, type Usage } from './reply';
import type { ModelRequest } from './request';

export const BYTES_PER_TOKEN = 4;

const tokens = (text: string) => Math.ceil(Buffer.byteLength(text) / BYTES_PER_TOKEN);
const sum = (numbers: number[]) => numbers.reduce((total, number) => total + number, 0);

/** A request in the order that a prefix cache reads it. */
const piecesOf = (request: ModelRequest) => [request.body.tools ?? [], ...request.messages].map((piece) => JSON.stringify(piece));

export const tokensOf = (request: ModelRequest) => sum(piecesOf(request).map(tokens));

/** Counts tokens under an ideal prefix cache, which serves the longest run of whole messages that it has seen before. */
export class Ledger {
  readonly total: Usage = { input: 0, cached: 0, output: 0, reasoning: 0 };
  readonly #prefixes = new Set<string>();

  charge(request: ModelRequest, reply: Part[]): Usage {
    const stated = partOf(reply, 'usage')?.usage;
    const usage = {
      ...(stated?.input === undefined ? this.#read(request) : { input: 0, cached: 0 }),
      ...written(reply),
      ...stated,
    };
    for (const key of Object.keys(usage) as (keyof Usage)[]) this.total[key] += usage[key];
    return usage;
  }

  #read(request: ModelRequest) {
    const read = { input: 0, cached: 0 };
    let prefix: string = request.body.model;
    for (const piece of piecesOf(request)) {
      prefix = createHash('sha1').update(prefix).update(piece).digest('base64');
      read.input += tokens(piece);
      if (this.#prefixes.has(prefix)) read.cached = read.input;
      this.#prefixes.add(prefix);
    }
    return read;
  }
}

function written(reply: Part[]) {
  const said = sum(
    reply.map((part) => tokens(typeof part === 'string' ? part : part.kind === 'call' ? part.name + part.arguments : '')),
  );
  const reasoning = sum(reply.map((part) => (typeof part !== 'string' && part.kind === 'think' ? tokens(part.text) : 0)));
  return { output: said + reasoning, reasoning };
}
