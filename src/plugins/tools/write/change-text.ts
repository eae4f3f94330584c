import { isUtf8 } from 'node:buffer';
import { setImmediate as breathe } from 'node:timers/promises';
import { abortable } from '../../../core/abort';
import type { ToolContext, ToolResult } from '../../../core/tool';
import { messageOf } from '../../../protocol/text';
import { type Current, withFiles } from '../../../system/changes/transaction';
import { canonicalPath } from '../../../system/files/canonical';
import { MOST_FILE_BYTES } from '../../../system/files/content';
import { lineEndingOf, withLineEnding } from '../../../system/files/line-endings';
import { resolvePath, shownPath } from '../../../system/files/paths';
import { binary, missing, requireFile } from '../../../system/files/problems';
import { noteSeen, versionOf } from '../../../system/files/seen';
import { decode, type Decoded, encode, plainText } from '../../../system/files/text';
import { commit } from './commit';
import { replace, replaceBytes, type Replacement } from './replace';
import { changedSince, type Knowledge, knowledgeOf } from './stale';

interface Existing extends Decoded {
  bytes: Buffer;
  knowledge: Knowledge;
}

interface Planned {
  text: string;
  /** Where encoding the text would not give them. */
  bytes?: Buffer;
  /** What to tell the model. */
  said: string;
  /** The model knows all of the text. */
  known: boolean;
}

type Plan = (old: Existing | undefined, shown: string) => Promise<Planned>;

const LISTED_ERRORS = 10;

async function existing(ctx: ToolContext, path: string, file: Current, shown: string): Promise<Existing | undefined> {
  const { stats, content, unsaved } = file;
  if (stats) requireFile(stats, shown);
  if (!stats || !content) return undefined;
  if (!(stats.mode & 0o222)) throw new Error(`${shown} is marked read-only. Ask the user before you change that.`);
  const decoded = unsaved ?? (await decode(content.bytes));
  if (!decoded) throw binary(shown);
  return { ...decoded, bytes: content.bytes, knowledge: knowledgeOf(ctx, path, file, decoded.text) };
}

function describeErrors(shown: string, errors: string[]): string {
  const more = errors.length > LISTED_ERRORS ? [`and ${errors.length - LISTED_ERRORS} more`] : [];
  return [`The editor reports new errors in ${shown}:`, ...errors.slice(0, LISTED_ERRORS), ...more].join('\n');
}

async function changeText(ctx: ToolContext, filePath: string, plan: Plan): Promise<ToolResult> {
  const { conversation, agent, host, rights, signal } = ctx;
  const path = resolvePath(rights, filePath);
  const shown = shownPath(rights, path);
  const real = await canonicalPath(ctx, path);
  const { result, newErrors } = await withFiles(host.editor, [real], async ([file]) => {
    if (!file) throw missing(shown);
    const old = await existing(ctx, path, file, shown);
    // Decoding, replacing and encoding a large file each take a while, and the extension host is shared.
    await breathe();
    const { text, bytes: exact, said, known } = await plan(old, shown);
    await breathe();
    const bytes = exact ?? (await encode({ ...(old ?? plainText('')), text }));
    if (!bytes)
      throw new Error(
        `${shown} is in ${old?.encoding}, which lacks a character of the new text. Use an escape or another character.`,
      );
    if (bytes.length > MOST_FILE_BYTES) throw new Error(`${shown} would be over 64 MB. Use a command.`);
    if (old?.bytes.equals(bytes) && !file.unsaved) return { result: { text: `${shown} already has this content.` } };
    const newErrors = host.editor?.watchErrors(real);
    const doubt = old?.unsure ? ` It was not valid UTF-8, and is saved as ${old.encoding}, a guess.` : '';
    const result = await commit(ctx, [{ file, next: { bytes, mode: file.content?.mode } }], said + doubt);
    if (known) noteSeen(ctx, path, versionOf(text.replace(/^\uFEFF/, '').toWellFormed()));
    return { result, newErrors };
  });
  const late = (errors: string[]): void => {
    if (agent.open && !conversation.log.suspended) conversation.tell(agent.id, describeErrors(shown, errors));
  };
  // The file is written, so a stop must not turn this into a failure.
  const errors = newErrors ? await abortable(newErrors(late), signal).catch(() => []) : [];
  return errors.length > 0 ? { ...result, text: `${result.text}\n${describeErrors(shown, errors)}` } : result;
}

export function write(ctx: ToolContext, { file_path, content }: { file_path: string; content: string }): Promise<ToolResult> {
  return changeText(ctx, file_path, async (old, shown) => {
    if (!old) return { text: content, said: `Created ${shown}.`, known: true };
    const body = old.bom ? content.replace(/^\uFEFF/, '') : content;
    const text = old.text.includes('\n') ? withLineEnding(body, lineEndingOf(old.text)) : body;
    const { knowledge } = old;
    if (knowledge.kind === 'stale' && text !== old.text)
      throw new Error(`${changedSince(shown, knowledge)} Nothing was written. Read it again, and keep those changes.`);
    if (knowledge.kind === 'unread' && text !== old.text && old.text !== '')
      throw new Error(
        `${shown} exists${knowledge.by ? `, last written by ${knowledge.by}` : ''}. Read it before you replace it.`,
      );
    return { text, said: `Wrote ${shown}.`, known: true };
  });
}

/** Another agent's change stops an edit. The user's typing elsewhere in the file does not, or no edit would get through while they type. */
export function edit(ctx: ToolContext, input: Replacement & { file_path: string }): Promise<ToolResult> {
  return changeText(ctx, input.file_path, async (old, shown) => {
    if (!old) throw missing(shown);
    if (old.encoding !== 'utf-8' && !(await encode(old))?.equals(old.bytes))
      throw new Error(
        `${shown} has bytes that are not valid ${old.encoding}, which an edit would change. Use a command, or repair it first.`,
      );
    const stale = old.knowledge.kind === 'stale' ? changedSince(shown, old.knowledge) : undefined;
    if (old.knowledge.kind === 'stale' && old.knowledge.by) throw new Error(`${stale} Nothing was changed. Read it again first.`);
    if (stale && input.replace_all) throw new Error(`${stale} Read it again before you replace every match.`);
    try {
      const { text, count } = replace(old.text, input, shown);
      const said = `Edited ${shown}${count > 1 ? ` in ${count} places` : ''}.${stale ? ` ${stale} Those changes are kept.` : ''}`;
      const bytes = old.encoding === 'utf-8' && !isUtf8(old.bytes) ? replaceBytes(old.bytes, input, shown) : undefined;
      return { text, bytes, said, known: old.knowledge.kind === 'current' };
    } catch (error) {
      throw stale ? new Error(`${stale} ${messageOf(error)}`) : error;
    }
  });
}
