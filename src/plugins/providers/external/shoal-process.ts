import { resolve } from 'node:path';
import type { Listener } from './adapter';
import { Connection } from './connection';
import { serveOn } from './shoal';
import type { ShoalOptions, ShoalProcess } from './start-shoal';
import { Wire } from './wire';

export async function start({
  cwd = '.',
  settings,
  env = process.env,
  resume,
  onUpdate,
  onAsk,
}: ShoalOptions): Promise<ShoalProcess> {
  let id = '';
  let answer: { text: string; message?: string } = { text: '' };
  const ignore = (): void => undefined;
  const refuse = (): Promise<string> => Promise.resolve('Refused.');
  const listener: Listener = {
    write(type, text, message) {
      if (type === 'text') answer = { text: message === answer.message ? answer.text + text : text, message };
      onUpdate?.({ type, text });
    },
    discard: () => void (answer = { text: '' }),
    call: (call, name, input) => onUpdate?.({ type: 'call', id: call, name, input }),
    result: (call, { text, error, details }) => onUpdate?.({ type: 'result', id: call, text, error, details }),
    usage: ({ input, cached, output }, cost) => onUpdate?.({ type: 'usage', usage: { input, cached, output }, cost }),
    bookmark: (bookmark) => void (id = bookmark.id),
    ask: async (ask) => (await onAsk?.(ask)) ?? { decision: 'unattended' },
    note: ignore,
    output: ignore,
    // Shoal puts all its requests to `ask`.
    permit: refuse,
    approve: refuse,
  };
  const link = {
    wire: new Wire('Shoal', 'Check its settings.'),
    listener,
    resume: resume === undefined ? undefined : { id: resume },
  };
  const launch = { command: process.execPath, args: [], cwd: resolve(cwd), env };
  const connection = await Connection.open(() => serveOn(link, launch, { settings }), link);
  return {
    id,
    async run(message) {
      answer = { text: '' };
      const end = await connection.prompt(message);
      return { ...(end === 'spent' ? { outcome: 'stopped' } : end), text: answer.text };
    },
    stop: () => connection.cancel(),
    close: () => connection.close(),
  };
}
