import * as vscode from 'vscode';
import { showError } from '../messages';
import type { Session, Target } from '../session';
import { editorModels } from './editor-models';

type Command = (session: Session, target?: Target) => Promise<void>;

const commands: Record<string, () => Promise<Command>> = {
  addModel: async () => (await import('./add-model')).addModel,
  setKey: async () => (await import('./set-key')).setKey,
  chooseModel: async () => (await import('./choose')).chooseModel,
  chooseEffort: async () => (await import('./choose')).chooseEffort,
};

export function register(session: Session): vscode.Disposable {
  const unload = session.harness.plugins.use('vscode-lm', editorModels, 'built-in');
  return vscode.Disposable.from(
    { dispose: unload },
    ...Object.entries(commands).map(([name, load]) =>
      vscode.commands.registerCommand(`shoal.${name}`, async (target?: Target) => {
        const [command] = await Promise.all([load(), session.restored]);
        await command(session, target).catch(showError);
      }),
    ),
  );
}
