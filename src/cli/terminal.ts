import { createInterface } from 'node:readline/promises';
import type { Conversation } from '../core/conversation';
import type { Answer, Ask, EventOf } from '../protocol/events';
import type { Printer } from './progress';

/** Shows control and direction characters as escapes: what the user approves must be what they read. */
function visible(text: string): string {
  return text.replace(/[^\P{Cc}\n]|\p{Bidi_Control}/gu, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

function wording(asker: string, ask: Ask): string {
  if (ask.kind === 'pause') return `${ask.message}\nGo on? [y/N] `;
  if (ask.kind === 'question')
    return `${asker} asks: ${ask.question}\n${ask.options.map((option, k) => `  ${k + 1}. ${option}\n`).join('')}> `;
  const choices = [
    'y: allow',
    ask.grant && `c: ${ask.grant.label}`,
    ask.rule && `a: ${ask.rule.label}`,
    'n, or a reason: refuse',
  ];
  return `${asker} wants to ${ask.title}\n  ${ask.detail}\n${ask.reason ? `  ${ask.reason}\n` : ''}${choices.filter(Boolean).join(' · ')}\n> `;
}

function interpret(ask: Ask, typed: string): Answer {
  if (ask.kind === 'question')
    return typed ? { decision: 'allow', text: ask.options[Number(typed) - 1] ?? typed } : { decision: 'deny' };
  if (/^y(es)?$/i.test(typed)) return { decision: 'allow' };
  if (ask.kind === 'approval' && ask.grant && /^c$/i.test(typed)) return { decision: 'conversation' };
  if (ask.kind === 'approval' && ask.rule && /^a$/i.test(typed)) return { decision: 'always' };
  return { decision: 'deny', text: /^(no?)?$/i.test(typed) ? undefined : typed };
}

async function put(conversation: Conversation, { seq, agent, ask }: EventOf<'asked'>): Promise<void> {
  // A key comes from the environment, so it cannot be fixed while this process runs.
  if (ask.kind === 'pause' && ask.cause === 'key') return void conversation.log.suspend(ask.message);
  const gone = new AbortController();
  const unsubscribe = conversation.subscribe(() => conversation.state.requests.has(seq) || gone.abort());
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  terminal.once('SIGINT', () => process.emit('SIGINT'));
  terminal.once('close', () => gone.abort());
  const asker = `${conversation.agent(agent).label} (${agent})`;
  const typed = await terminal.question(visible(wording(asker, ask)), { signal: gone.signal }).catch(() => '');
  unsubscribe();
  terminal.close();
  const answer = interpret(ask, typed.trim());
  // Suspended and not stopped, so that --continue loses nothing.
  if (ask.kind === 'pause' && answer.decision === 'deny' && conversation.state.requests.has(seq))
    conversation.log.suspend(ask.message);
  else conversation.answer(seq, answer);
}

/** Puts each agent's request to the user, one at a time. */
export function askOnTerminal(conversation: Conversation, printer: Printer): void {
  let queue = Promise.resolve();
  conversation.subscribe((event) => {
    if (event.type !== 'asked') return;
    queue = queue
      .then(() => (conversation.state.requests.has(event.seq) ? printer.hold(() => put(conversation, event)) : undefined))
      .catch((error: unknown) => conversation.crash(error));
  });
}
