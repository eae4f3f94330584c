// What the two APIs share: the shape of an adapter, and bodies built from pieces that are each serialised once.
import { readFileSync } from 'node:fs';
import type { ModelReply, ModelRequest, ModelSink, Prompt } from '../../core/model';
import type { ModelMessage } from '../../protocol/context';
import type { ToolCall, Usage } from '../../protocol/events';
import { parseJson } from '../../protocol/json';
import type { Endpoint } from './endpoint';

export interface Metered extends Usage {
  cacheWrite?: number;
  /** In USD, where the server itself says. */
  cost?: number;
}

/** Reads one reply. */
export interface Reader {
  /** Takes one event's JSON, and throws a Complaint if that reports a failure. */
  read(event: object): void;
  /** Set once the server has said how the reply ended. */
  finish?: ModelReply['finish'];
  usage?: Metered;
  /** Called last, even when the stream broke. */
  close(broke: boolean): void;
}

export interface Api {
  path: string;
  body(request: ModelRequest): Buffer[];
  reader(sink: ModelSink): Reader;
}

const NOTHING = Buffer.alloc(0);
const END = Buffer.from(']}');

/** The members of an object or array as JSON, after a comma. A lone surrogate would make servers refuse every later request. */
function inside(value: object): Buffer {
  const json = JSON.stringify(value, (_key, each: unknown) => (typeof each === 'string' ? each.toWellFormed() : each));
  return json.length > 2 ? Buffer.from(`,${json.slice(1, -1)}`) : NOTHING;
}

function cached<T extends object>(encode: (value: T) => object): (value: T) => Buffer {
  const known = new WeakMap<T, Buffer>();
  return (value) => {
    let bytes = known.get(value);
    if (!bytes) known.set(value, (bytes = inside(encode(value))));
    return bytes;
  };
}

interface Layout {
  /** The small fields, which may differ from request to request. */
  fields: (request: ModelRequest) => object;
  promptFields: (prompt: Prompt) => object;
  list: string;
  promptItems: (prompt: Prompt) => object[];
  items: (message: ModelMessage) => object[];
}

/** The body is a list of pieces, which go to the socket as they are: joining them would copy the whole context at each step. */
export function bodyBuilder({ fields, list, ...layout }: Layout): Api['body'] {
  const [promptFields, promptItems, items] = [cached(layout.promptFields), cached(layout.promptItems), cached(layout.items)];
  const opening = Buffer.from(`,"${list}":[`);
  return (request) => {
    const [first = NOTHING, ...rest] = [promptItems(request.prompt), ...request.messages.map(items)].filter(
      ({ length }) => length,
    );
    const head = Buffer.from(JSON.stringify(fields(request)).slice(0, -1));
    return [head, promptFields(request.prompt), opening, first.subarray(1), ...rest, END];
  };
}

/** Servers refuse a history with arguments that do not parse. The call's result has told the model what was wrong. */
export function replayedArguments({ args }: ToolCall): string {
  return args.trimStart().startsWith('{') && parseJson(args) ? args : '{}';
}

/** A user's message with its images as data URLs. Its text says so when one has to be left out. */
export function userContent(
  { text, images = [] }: Extract<ModelMessage, { role: 'user' }>,
  endpoint: Pick<Endpoint, 'images'>,
): { text: string; urls: string[] } {
  const urls = (endpoint.images ? images : []).flatMap(({ mime, file }) => {
    try {
      return `data:${mime};base64,${readFileSync(file, 'base64')}`;
    } catch {
      return [];
    }
  });
  return { text: urls.length < images.length ? `${text}\n[An attached image cannot be shown to you.]` : text, urls };
}
