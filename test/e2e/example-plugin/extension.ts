import type { Harness, Plugin } from '../../../src/sdk';
import * as vscode from 'vscode';
import * as z from 'zod';

const example: Plugin = (ctx) => {
  ctx.tools.register({
    name: 'count_words',
    description: 'Count the words in a text.',
    effect: 'none',
    input: z.object({ text: z.string() }),
    run: async ({ text }: { text: string }) => `${text.match(/\S+/g)?.length ?? 0} words`,
  });

  ctx.subagents.register({
    name: 'shout',
    description: 'Repeats its brief in capitals. It sees nothing else.',
    capabilities: {},
    async turn(turn) {
      turn.write('text', turn.take().toUpperCase());
      return { outcome: 'done' };
    },
  });

  ctx.models.register({
    name: 'parrot',
    server: 'example',
    contextWindow: 100_000,
    async stream({ messages }, sink) {
      sink.text(`I was sent ${messages.length} message(s).`);
      return { finish: 'stop' };
    },
  });
};

export async function activate(context: vscode.ExtensionContext) {
  const shoal = await vscode.extensions.getExtension<Pick<Harness, 'use'>>('shoal.shoal')!.activate();
  const dispose = shoal.use('example', example);
  context.subscriptions.push({ dispose });
  return { dispose };
}
