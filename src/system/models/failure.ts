// What a server's complaint means, whether it came as an HTTP error or inside a stream, and how to put it to the user.
import { type FailureKind, ModelError, Overflow } from '../../core/model';
import { oneLine } from '../../protocol/text';
import type { Endpoint, Key } from './endpoint';

/** What a server said went wrong. Inside a stream, it has no HTTP status. */
export class Complaint extends Error {
  constructor(
    readonly body: unknown,
    readonly status?: number,
    readonly headers?: { get(name: string): string | null },
  ) {
    super('The server reported an error.');
  }
}

interface Rule {
  kind: FailureKind;
  status?: (status: number) => boolean;
  /** Tested on "code=<code> type=<type> <message>". */
  text?: RegExp;
}

const oneOf =
  (...statuses: number[]) =>
  (status: number): boolean =>
    statuses.includes(status);

/** The first that matches decides. */
const RULES: Rule[] = [
  { kind: 'rate', text: /#token-limit|concurrency limit/i },
  { kind: 'balance', status: oneOf(402) },
  {
    kind: 'balance',
    text: /insufficient[_ ](quota|balance|credits)|credit_balance_exhausted|(spend|usage)_limit_exceeded|exceeded_current_quota|credit balance is too low|code=(Arrearage|1113|130[89]|131\d|132[01]) /i,
  },
  { kind: 'rate', status: oneOf(429) },
  {
    kind: 'overflow',
    text: /context[_ ](length|window)[_ ]exceeded|maximum (context|prompt) length|exceeds? the (available )?context|exceed_context_size|context size has been exceeded|range of input length|prompt (is )?too long|prompt exceeds max length|input is too long|reduce the length of the messages|maximum allowed input length|longer than the model.?s context|context window exceeds limit|(input|prompt) token count.*exceeds|exceed(ed model|s) token limit|greater than the context length|context length of only|code=1261 /i,
  },
  { kind: 'overflow', status: oneOf(413) },
  { kind: 'key', status: oneOf(401) },
  {
    kind: 'key',
    text: /invalid_api_key|authentication_error|api key not valid|(invalid|incorrect|valid) api[ _-]?key|key expired/i,
  },
  { kind: 'key', status: oneOf(403), text: /\bkey\b|auth|credential/i },
  { kind: 'fatal', text: /failed to parse tool call arguments|content_filter|code=(sensitive|1301) /i },
  { kind: 'transient', status: (status) => status === 408 || status === 409 || status >= 500 },
  { kind: 'fatal', status: (status) => status >= 300 },
  { kind: 'rate', text: /rate[_ -]?limit|too many requests|slow_down|code=130[25] /i },
  { kind: 'fatal', text: /invalid_request|invalid_prompt|unexpected endpoint/i },
];

/** Each captures the window, and the prompt's size where the server gives it. */
const OVERFLOW_NUMBERS = [
  /maximum context length is (?<window>\d+)(?:.*?(?<prompt>\d+) (?:in the messages|input tokens))?/s,
  /"n_prompt_tokens":(?<prompt>\d+),"n_ctx":(?<window>\d+)/,
  /"n_ctx":(?<window>\d+)/,
  /token count of \d+ exceeds the limit of (?<window>\d+)/,
  /(?<prompt>\d+) tokens > (?<window>\d+)/,
  /(?:input length should be \[1, |tokens allowed \(|token limit: |context length of only |prompt length is )(?<window>\d+)/,
];

function unwrap(body: unknown): { message: string; code: string; type: string; status?: number } {
  if (Array.isArray(body)) return unwrap(body[0]);
  if (typeof body !== 'object' || body === null) return { message: typeof body === 'string' ? body : '', code: '', type: '' };
  const { error, message, detail, code, type, status, metadata } = body as Record<string, unknown>;
  if (error && typeof error === 'object') return unwrap(error);
  const word = (value: unknown): string => (typeof value === 'string' || typeof value === 'number' ? String(value) : '');
  // A router keeps the upstream's own words apart.
  const upstream = word((metadata as { raw?: unknown } | undefined)?.raw);
  return {
    message: `${word(message) || word(error) || word(detail) || JSON.stringify(body)} ${upstream}`,
    code: word(code),
    type: word(type),
    status: [code, status].map(Number).find((each) => each >= 400 && each < 600),
  };
}

function retryAfterMs(headers: Complaint['headers']): number | undefined {
  const after = headers?.get('retry-after') || NaN;
  const waits = [Number(headers?.get('retry-after-ms') || NaN), 1000 * Number(after), Date.parse(String(after)) - Date.now()];
  return waits.find((ms) => ms >= 0 && Number.isFinite(ms));
}

export function kindOf(facts: string, status = 0): FailureKind {
  return RULES.find((rule) => (rule.status?.(status) ?? true) && (rule.text?.test(facts) ?? true))?.kind ?? 'transient';
}

function overflow(message: string, facts: string): Overflow {
  const numbers = OVERFLOW_NUMBERS.map((pattern) => pattern.exec(facts)?.groups).find(Boolean);
  return new Overflow(message, Number(numbers?.window) || undefined, Number(numbers?.prompt) || undefined);
}

export function classify(
  { body, status: sent, headers }: Complaint,
  endpoint: Endpoint,
  key: Key | undefined,
  fix: string,
): ModelError {
  const { label, baseUrl, model } = endpoint;
  const { message, code, type, status: stated } = unwrap(body);
  const status = sent ?? stated;
  const facts = `code=${code} type=${type} ${message.slice(0, 4000)}`;
  const kind = kindOf(facts, status);
  // Some servers quote the key that they refuse. A short one is a placeholder, and may well be part of a word.
  const safe = key && key.value.length >= 8 ? message.replaceAll(key.value, '[key]') : message;
  const said = [status, oneLine(safe, 400).replace(/\.$/, '')].filter(Boolean).join(': ');

  if (kind === 'key') return new ModelError(kind, `${label} ${key ? 'refused the key' : 'needs a key'} (${said}). ${fix}`);
  if (kind === 'balance')
    return new ModelError(kind, `The account at ${label} is out of credit (${said}). Top it up, or choose another model.`);
  if (kind === 'overflow') return overflow(`The request is too long for ${model} (${said}).`, `${facts} ${JSON.stringify(body)}`);
  const lost = status === 404 || status === 405 || /unexpected endpoint/i.test(message);
  const otherApi = endpoint.api === 'responses' ? ' If it has no Responses API, give the profile "api": "chat".' : '';
  const moved = status && status < 400 && headers?.get('location');
  const advice = moved
    ? ` It points to ${oneLine(moved, 200)}; if you trust that address, make it the base URL.`
    : lost
      ? ` Check the model id "${model}" and the base URL ${baseUrl.split('?')[0]}, which on most servers ends in /v1.${otherApi}`
      : '';
  return new ModelError(kind, `${label} answered with an error (${said}).${advice}`, retryAfterMs(headers));
}

/** A server that has never answered is most likely misnamed or not started, and retries would only delay saying so. */
export function connectionFailure(error: NodeJS.ErrnoException, { server }: Endpoint, everAnswered: boolean): ModelError {
  const { code = '' } = error;
  const reason = oneLine(error.message || code, 200);
  if (/CERT|SIGNATURE|SSL|TLS|EPROTO/.test(code)) {
    const advice = 'Check that it speaks https, and that its certificate is trusted (NODE_EXTRA_CA_CERTS adds one).';
    return new ModelError('fatal', `No secure connection to ${server} (${reason}). ${advice}`);
  }
  if (/ECONNRESET|EPIPE|PREMATURE/.test(code))
    return new ModelError('transient', `The connection to ${server} broke (${reason}).`);
  return new ModelError(
    everAnswered || !/ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UNREACH/.test(code) ? 'transient' : 'fatal',
    `Cannot reach ${server} (${reason}). Check that the server is running, and check the base URL, the network and any proxy.`,
  );
}
