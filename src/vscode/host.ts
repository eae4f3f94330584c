import * as vscode from 'vscode';
import type { Editor } from '../core/editor';
import type { Host, Problem } from '../core/host';
import { defaultDataDir } from '../system/harness';
import { warn } from './messages';

const SEVERITIES = {
  error: vscode.DiagnosticSeverity.Error,
  warning: vscode.DiagnosticSeverity.Warning,
  info: vscode.DiagnosticSeverity.Information,
};

/** The harness's view of VS Code. */
export class EditorHost implements Host, vscode.Disposable {
  readonly interactive = true;
  readonly env = process.env;
  readonly dataDir = defaultDataDir(process.env);
  /** The review part sets it. */
  editor?: Editor;
  readonly #problems = new Map<string, vscode.DiagnosticCollection>();

  constructor(private readonly secrets: vscode.SecretStorage) {}

  get roots(): string[] {
    return (vscode.workspace.workspaceFolders ?? []).filter(({ uri }) => uri.scheme === 'file').map(({ uri }) => uri.fsPath);
  }

  get trusted(): boolean {
    return vscode.workspace.isTrusted;
  }

  async secret(key: string): Promise<string | undefined> {
    return this.secrets.get(key);
  }

  report(source: string, problems: Problem[]): void {
    if (problems.length === 0) return this.#problems.get(source)?.clear();
    const collection = this.#problems.get(source) ?? vscode.languages.createDiagnosticCollection(`shoal.${source}`);
    this.#problems.set(source, collection);
    collection.clear();
    collection.set(problems.map((problem) => [vscode.Uri.file(problem.path), [toDiagnostic(problem)]]));
  }

  warn(message: string): void {
    void warn(message);
  }

  dispose(): void {
    for (const collection of this.#problems.values()) collection.dispose();
  }
}

function toDiagnostic({ line = 1, severity, message }: Problem): vscode.Diagnostic {
  const row = Math.max(0, line - 1);
  const diagnostic = new vscode.Diagnostic(new vscode.Range(row, 0, row, 1000), message, SEVERITIES[severity]);
  diagnostic.source = 'Shoal';
  return diagnostic;
}
