import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { onTestFinished, vi } from 'vitest';
import type { Answer, Ask } from '../../src/protocol/events';
import { type SetupOptions, useHarness } from '../support/harness';
import { call, type Reply } from '../support/model';

export type Approval = Extract<Ask, { kind: 'approval' }>;

/** The product, with a model that makes the calls that the test asks for and a user who answers as the test says. */
export async function useAgent(options: SetupOptions = {}) {
  const scripts = new Map<string, Reply[]>();
  const world = await useHarness((request) => scripts.get(request.tag)?.[request.step] ?? 'Done.', {
    ...options,
    host: { interactive: true, ...options.host },
  });
  const { conversation, eventsOf } = world;
  const user = { answer: { decision: 'deny' } as Answer | undefined, asked: [] as Approval[] };
  conversation.subscribe((event) => {
    if (event.type !== 'asked') return;
    user.asked.push(event.ask as Approval);
    const { answer } = user;
    if (answer) queueMicrotask(() => conversation.answer(event.seq, answer));
  });

  /** A message or a brief that makes its reader give these replies in turn. */
  function script(...replies: Reply[]) {
    const tag = `s${scripts.size}`;
    scripts.set(tag, replies);
    return `[[${tag}]]`;
  }

  /** The lead's result for one call, with the approvals that it took. */
  async function use(name: string, args: object, decision: Answer['decision'] = 'deny') {
    const before = user.asked.length;
    user.answer = { decision };
    await conversation.run(script(call(name, args)));
    return { ...eventsOf('result').at(-1)!, asked: user.asked.slice(before) };
  }

  const bash = (command: string, more: object = {}, decision?: Answer['decision']) => use('bash', { command, ...more }, decision);
  const delegate = (description: string, replies: Reply[], more: object = {}) =>
    call('subagent', { description, prompt: script(...replies), run_in_background: false, ...more });

  return { ...world, user, script, use, bash, delegate };
}

/** A server on loopback, until the test ends. */
export async function useServer(listener: RequestListener) {
  const server = createServer(listener).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** Returns a function that ends the latest wait of so many seconds at once, as soon as there is one. */
export function useTimers() {
  const spy = vi.spyOn(globalThis, 'setTimeout');
  onTestFinished(() => spy.mockRestore());
  return async (seconds: number) => {
    const [fire, , ...args] = await vi.waitUntil(() => spy.mock.calls.findLast(([, ms]) => ms === seconds * 1000), 20_000);
    spy.mockClear();
    fire(...args);
  };
}

/** A long sleep that can be told from every other process, since ids differ inside a sandbox. */
export function uniqueSleep() {
  const seconds = `300.${randomInt(1e9)}`;
  const isIt = (pid: string) => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, 'utf8') === `sleep\0${seconds}\0`;
    } catch {
      return false;
    }
  };
  return { command: `sleep ${seconds}`, count: () => readdirSync('/proc').filter(isIt).length };
}
