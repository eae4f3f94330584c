// An agent that misbehaves: `node fake-agent.mjs <acp|codex|dsh|claude> <fault>`. It always leaves a daemon behind.
import { spawn } from 'node:child_process';
import { appendFileSync, existsSync } from 'node:fs';
import { createInterface } from 'node:readline';

const [dialect, fault] = process.argv.slice(2);
const send = (message) => process.stdout.write(`${JSON.stringify(message)}\n`);
const notify = (method, params) => send({ jsonrpc: '2.0', method, params });
const record = (entry) => process.env.FAKE_LOG && appendFileSync(process.env.FAKE_LOG, `${JSON.stringify(entry)}\n`);

const update = (change) => notify('session/update', { sessionId: 's', update: change });
const event = (sessionId, type, data) => notify('session.event', { sessionId, event: { type, data } });
const stream = (part) => send({ type: 'stream_event', event: part, parent_tool_use_id: null });

const DIALECTS = {
  acp: {
    answers: {
      initialize: { protocolVersion: 1, agentCapabilities: { loadSession: fault !== 'forgetful' } },
      'session/new': { sessionId: 's' },
      'session/load': {},
    },
    prompt: 'session/prompt',
    say: (text) => update({ sessionUpdate: 'agent_message_chunk', content: { type: 'text', text } }),
    end: ({ id }) => send({ jsonrpc: '2.0', id, result: { stopReason: 'end_turn' } }),
  },
  codex: {
    answers: { initialize: {}, 'account/read': {}, 'thread/start': { thread: { id: 't' } }, 'turn/start': { turn: { id: 'u' } } },
    prompt: 'turn/start',
    say: (delta) => notify('item/agentMessage/delta', { threadId: 't', itemId: 'm', delta }),
    end: () => notify('turn/completed', { threadId: 't', turn: { id: 'u', status: 'completed' } }),
  },
  dsh: {
    answers: { initialize: {}, 'session/prompt': {} },
    prompt: 'session/prompt',
    say: (text, { params }) => event(params.sessionId, 'assistant/chunk', { chunk: { type: 'text-delta', text } }),
    end({ params: { sessionId } }) {
      event(sessionId, 'turn/end', { reason: { kind: 'completed' } });
      notify('session.status', { sessionId, status: 'idle' });
    },
  },
  claude: {
    answers: { initialize: { commands: [], models: [] } },
    prompt: 'user',
    say: (text) => stream({ type: 'content_block_delta', delta: { text } }),
    end: () => send({ type: 'result', subtype: 'success', is_error: false, modelUsage: {}, total_cost_usd: 0 }),
  },
};
const { answers, prompt, say, end } = DIALECTS[dialect];

function reply({ id, request_id }, result, error) {
  if (dialect !== 'claude') return send({ jsonrpc: '2.0', id, ...(error ? { error } : { result }) });
  const outcome = error ? { subtype: 'error', error: error.message } : { subtype: 'success', response: result };
  send({ type: 'control_response', response: { request_id, ...outcome } });
}

let prompts = 0;
let working;

function work(message) {
  if (fault === 'chokes' && ++prompts === 2) process.exit(7);
  say('Partial work. ', message);
  if (fault === 'dies') return process.stderr.write('Out of kelp\n', () => process.exit(7));
  if (fault === 'floods') return setInterval(() => process.stdout.write('junk\n'.repeat(500)), 5);
  if (fault === 'deaf' || fault === 'hangs') return void (working = message);
  if (fault === 'chatty') process.stdout.write('\u001b[31mnot JSON\n[1, 2]\n{"broken\n\r\n');
  say('All \u2028done.', message);
  end(message);
}

function hear(message) {
  const method = message.method ?? message.request?.subtype ?? message.type;
  record({ method, params: message.params });
  if (fault === 'refuses') return reply(message, undefined, { code: -32000, message: 'No licence here' });
  if (fault === 'amnesiac' && method === 'session/load') return reply(message, undefined, { code: -32002, message: 'Unknown' });
  if (method === 'session/load') say('Replayed history. ');
  if (method === 'thread/start' && fault !== 'old') answers[method].activePermissionProfile = { id: message.params.permissions };
  if (answers[method]) reply(message, answers[method]);
  if (fault === 'hangs' && method === 'session/cancel') reply(working, { stopReason: 'cancelled' });
  if (method === prompt) work(message);
}

const mute = fault === 'silent' || (fault === 'silent at first' && !existsSync(process.env.FAKE_LOG));
const daemon = spawn('sleep', ['600'], { detached: true, stdio: 'ignore' });
if (fault !== 'deaf') daemon.unref();
record({ method: 'start', pids: [process.pid, daemon.pid], env: process.env });
if (fault === 'deaf') process.on('SIGTERM', () => {});
if (fault === 'chatty' || fault === 'silent') process.stdout.write('Welcome to the reef\r\n');
const listen = () => createInterface({ input: process.stdin }).on('line', (line) => mute || hear(JSON.parse(line)));
setTimeout(listen, fault === 'slow' ? 4000 : 0);
