// Files, selections and problems, as the model reads them.
import * as vscode from 'vscode';
import type { UserMessage } from '../../core/user-message';
import type { Attachment, ComposerDraft } from '../../protocol/view/messages';
import { readText } from '../../system/files/text';

const MOST_CHARS = 60_000;
const MOST_FILE_BYTES = 5_000_000;
const MOST_FOLDER_ENTRIES = 200;

const nameOf = (uri: vscode.Uri): string => vscode.workspace.asRelativePath(uri);
/** The model resolves a relative path against the first folder only. */
const pathOf = (uri: vscode.Uri): string =>
  vscode.workspace.getWorkspaceFolder(uri)?.index === 0 ? vscode.workspace.asRelativePath(uri, false) : uri.fsPath;

function block(tag: string, path: string, body: string): string {
  const cut = body.length > MOST_CHARS ? '\n[Cut here. Read the file for the rest.]' : '';
  return `<${tag} path=${JSON.stringify(path)}>\n${body.slice(0, MOST_CHARS).toWellFormed()}${cut}\n</${tag}>`;
}

async function contentOf(uri: vscode.Uri): Promise<string> {
  const { type, size } = await vscode.workspace.fs.stat(uri);
  if (type & vscode.FileType.Directory) {
    const entries = await vscode.workspace.fs.readDirectory(uri);
    const names = entries.map(([name, kind]) => (kind & vscode.FileType.Directory ? `${name}/` : name));
    const rest = names.length > MOST_FOLDER_ENTRIES ? [`[and ${names.length - MOST_FOLDER_ENTRIES} more]`] : [];
    return block('folder', pathOf(uri), [...names.slice(0, MOST_FOLDER_ENTRIES), ...rest].join('\n'));
  }
  if (!(type & vscode.FileType.File)) throw new Error(`${uri.fsPath} is not a regular file.`);
  if (size > MOST_FILE_BYTES) return block('file', pathOf(uri), '[Too large to attach. Read the parts that you need.]');
  const unsaved = vscode.workspace.textDocuments.find(
    (document) => document.isDirty && document.uri.toString() === uri.toString(),
  );
  return block('file', pathOf(uri), unsaved?.getText() ?? (await readText(uri.fsPath)));
}

async function resolve(attachment: Attachment): Promise<{ label: string; text: string }> {
  if ('text' in attachment) return attachment;
  const { label, path } = attachment;
  try {
    return { label, text: await contentOf(vscode.Uri.file(path)) };
  } catch (error) {
    throw new Error(vscode.l10n.t('{0} is missing or is not text. Remove it from the message.', label), { cause: error });
  }
}

export async function messageFrom({ text, attachments, images }: ComposerDraft): Promise<UserMessage> {
  return {
    text,
    attachments: attachments.length > 0 ? await Promise.all(attachments.map(resolve)) : undefined,
    images: images.length > 0 ? images.map(({ mime, base64 }) => ({ mime, data: Buffer.from(base64, 'base64') })) : undefined,
  };
}

function linesOf({ start, end }: vscode.Range): string {
  const last = end.character === 0 && end.line > start.line ? end.line : end.line + 1;
  return last > start.line + 1 ? `${start.line + 1}-${last}` : `${last}`;
}

export function selectionAttachment(document: vscode.TextDocument, range: vscode.Range): { label: string; text: string } {
  const lines = linesOf(range);
  return {
    label: `${nameOf(document.uri)}:${lines}`,
    text: block('selection', `${pathOf(document.uri)}:${lines}`, document.getText(range)),
  };
}

async function problemAttachment(uri: vscode.Uri, { range, message, source }: vscode.Diagnostic): Promise<Attachment> {
  const document = await vscode.workspace.openTextDocument(uri);
  const code = document.getText(new vscode.Range(range.start.line, 0, range.end.line + 1, 0));
  return {
    label: `${nameOf(uri)}:${linesOf(range)} ${message}`,
    text: block('problem', `${pathOf(uri)}:${linesOf(range)}`, `${source ? `${source}: ` : ''}${message}\n\n${code}`),
  };
}

/** Takes the arguments of `shoal.addToChat`: none, a file, the explorer's chosen files, or a file and its problems. */
export async function attachmentsFrom([first, second]: unknown[]): Promise<Attachment[]> {
  const editor = vscode.window.activeTextEditor;
  const uri = first instanceof vscode.Uri ? first : editor?.document.uri;
  if (!uri) return [];
  const listed: unknown[] = [second].flat();
  const problems = listed.filter(
    (each): each is vscode.Diagnostic => each instanceof Object && 'range' in each && 'message' in each,
  );
  if (problems.length > 0) return Promise.all(problems.map((problem) => problemAttachment(uri, problem)));
  const files = listed.filter((each) => each instanceof vscode.Uri);
  if (files.length === 0 && editor?.document.uri.toString() === uri.toString()) {
    const { document, selections } = editor;
    const ranges = selections.filter(({ isEmpty }) => !isEmpty);
    if (ranges.length > 0) return ranges.map((range) => selectionAttachment(document, range));
    if (uri.scheme !== 'file') return [{ label: nameOf(uri), text: block('file', nameOf(uri), document.getText()) }];
  }
  return (files.length > 0 ? files : [uri]).map((file) => ({ label: nameOf(file), path: file.fsPath }));
}
