import * as vscode from 'vscode';
import type { Editor } from '../../core/editor';
import { oneLine } from '../../protocol/text';
import { documentAt } from './documents';

const WAIT_MS = 1000;
const WATCH_MS = 20_000;
/** Nothing checks these, so an edit need not wait. */
const UNCHECKED = ['plaintext', 'markdown', 'log'];

const errorsIn = (uri: vscode.Uri): vscode.Diagnostic[] =>
  vscode.languages.getDiagnostics(uri).filter(({ severity }) => severity === vscode.DiagnosticSeverity.Error);

/** An edit moves lines, so errors are told apart by their words and their number. */
function added(before: vscode.Diagnostic[], now: vscode.Diagnostic[]): vscode.Diagnostic[] {
  const known = new Map<string, number>();
  for (const { message } of before) known.set(message, (known.get(message) ?? 0) + 1);
  return now.filter(({ message }) => {
    const left = known.get(message) ?? 0;
    known.set(message, left - 1);
    return left <= 0;
  });
}

const describe = ({ range, message, source }: vscode.Diagnostic): string =>
  `line ${range.start.line + 1}: ${oneLine(message, 300)}${source ? ` (${source})` : ''}`;

/** Listens for a while after each edit. A newer edit of the same file takes over. */
export class ErrorWatcher implements vscode.Disposable {
  readonly #watches = new Map<string, () => void>();

  watch(path: string): ReturnType<Editor['watchErrors']> {
    this.#watches.get(path)?.();
    const document = documentAt(path);
    const uri = document?.uri ?? vscode.Uri.file(path);
    let known = errorsIn(uri);
    const news = (): string[] => {
      const errors = added(known, errorsIn(uri));
      known = [...known, ...errors];
      return errors.map(describe);
    };
    // Most languages check only open files, and waiting on each of the others would slow every edit for nothing.
    const waitMs = document && !UNCHECKED.includes(document.languageId) ? WAIT_MS : 0;

    return (late) =>
      new Promise((resolve) => {
        this.#watches.get(path)?.();
        let report: (errors: string[]) => void = resolve;
        const answer = (errors: string[]): void => {
          if (errors.length > 0 || report === resolve) report(errors);
          report = late;
        };
        const listener = vscode.languages.onDidChangeDiagnostics(({ uris }) => {
          const errors = uris.some((each) => each.toString() === uri.toString()) ? news() : [];
          if (errors.length > 0) answer(errors);
        });
        const stop = (): void => {
          resolve([]);
          listener.dispose();
          timers.forEach((timer) => clearTimeout(timer));
          this.#watches.delete(path);
        };
        const timers = [setTimeout(() => answer(news()), waitMs), setTimeout(stop, WATCH_MS)];
        this.#watches.set(path, stop);
      });
  }

  dispose(): void {
    for (const stop of this.#watches.values()) stop();
  }
}
