import { basename, join, relative } from 'node:path';
import type { Access } from '../../../core/policy';
import type { ToolContext, ToolResult } from '../../../core/tool';
import { plural } from '../../../protocol/text';
import { textOf } from '../../../system/changes/describe';
import { withFiles } from '../../../system/changes/transaction';
import { canonicalEntry } from '../../../system/files/canonical';
import { makeFolder, missingFolder, removeEmpty, statOf, walk } from '../../../system/files/content';
import { isInside, resolvePath, shownPath } from '../../../system/files/paths';
import { missing } from '../../../system/files/problems';
import { lastSeen, noteSeen } from '../../../system/files/seen';
import { isEnvFile, isProtectedName } from '../../../system/policy/paths';
import { commit } from './commit';
import { changedSince, knowledgeOf } from './stale';

const MOST_FILES = 2000;

interface Tree {
  root: string;
  shown: string;
  files: string[];
  /** Empty for a single file. */
  folders: string[];
}

/** A symlink is moved or deleted itself, never what it points to. */
const entry = (ctx: ToolContext, path: string): Promise<string> => canonicalEntry(ctx, resolvePath(ctx.rights, path));

async function treeAt(ctx: ToolContext, path: string): Promise<Tree> {
  const root = await entry(ctx, path);
  const shown = shownPath(ctx.rights, root);
  const stats = await statOf(root);
  if (!stats) throw missing(shown);
  if (!stats.isDirectory()) return { root, shown, files: [root], folders: [] };
  if (ctx.rights.roots.some((folder) => isInside(root, folder)))
    throw new Error(`${shown} holds the workspace. Name something inside it.`);
  const tree: Tree = { root, shown, files: [], folders: [root] };
  for await (const { path, kind } of walk(root)) {
    (kind === 'folder' ? tree.folders : tree.files).push(path);
    if (tree.files.length > MOST_FILES)
      throw new Error(`${shown} holds over ${MOST_FILES} files, too many to keep for undo. Use a command.`);
  }
  return tree;
}

/** A move is also a read: under another name, a secret would be open to all. */
export async function accessFor(ctx: ToolContext, from: string, to?: string): Promise<Access[]> {
  const source = await entry(ctx, from);
  if (to === undefined) return [{ kind: 'write', path: source }];
  const read: Access[] = isEnvFile(source) ? [{ kind: 'read', path: source }] : [];
  return [...read, { kind: 'write', path: source }, { kind: 'write', path: await entry(ctx, to) }];
}

/** The gate looks only a few levels into a folder. If it found nothing to ask about there, it is shown the rest. */
async function permitDeeper(ctx: ToolContext, { root, folders, files }: Tree): Promise<void> {
  const guarded = [...folders, ...files].filter((path) => path !== root && (isProtectedName(basename(path)) || isEnvFile(path)));
  if (guarded.length === 0) return;
  const { verdict } = await ctx.conversation.harness.policy.decide({ kind: 'write', path: root }, ctx);
  if (verdict === 'allow') for (const path of guarded) await ctx.permit({ kind: 'write', path });
}

async function removeFolders({ root, folders }: Tree): Promise<void> {
  for (const folder of folders.toReversed()) await removeEmpty(folder, root);
}

const counted = ({ shown, folders, files }: Tree): string =>
  folders.length > 0 ? `${shown} (${plural(files.length, 'file')})` : shown;

export async function remove(ctx: ToolContext, path: string): Promise<ToolResult> {
  const tree = await treeAt(ctx, path);
  await permitDeeper(ctx, tree);
  return withFiles(ctx.host.editor, tree.files, async (files) => {
    for (const file of files.filter(({ path, content }) => !content?.link && lastSeen(ctx, path))) {
      const knowledge = knowledgeOf(ctx, file.path, file, await textOf(file.content));
      if (knowledge.kind === 'stale')
        throw new Error(`${changedSince(shownPath(ctx.rights, file.path), knowledge)} Nothing was deleted. Read it again first.`);
    }
    const updates = files.filter(({ content }) => content).map((file) => ({ file, next: null, prune: tree.root }));
    const result = await commit(ctx, updates, `Deleted ${counted(tree)}.`);
    await removeFolders(tree);
    return result;
  });
}

export async function move(ctx: ToolContext, from: string, to: string): Promise<ToolResult> {
  const tree = await treeAt(ctx, from);
  const target = await entry(ctx, to);
  const shown = shownPath(ctx.rights, target);
  const taken = new Error(`${shown} exists. Give the whole new path, or delete it first.`);
  const [own, existing] = [await statOf(tree.root), await statOf(target)];
  // Where names ignore letter case, deleting what is in the way would delete the source.
  if (existing && (existing.ino !== own?.ino || tree.root.toLowerCase() !== target.toLowerCase())) throw taken;
  if (target === tree.root) throw new Error(`${shown} has that name already.`);
  if (existing?.isDirectory()) throw new Error(`${shown} is the same folder as ${tree.shown}. Move it to a third name first.`);
  if (isInside(tree.root, target)) throw new Error(`${tree.shown} cannot be moved into itself.`);
  await permitDeeper(ctx, tree);
  const moved = (path: string): string => join(target, relative(tree.root, path));
  const made = (await missingFolder(target)) ?? (tree.folders.length > 0 ? target : undefined);
  return withFiles(ctx.host.editor, [...tree.files, ...tree.files.map(moved)], async (files) => {
    const updates = tree.files.flatMap((path, k) => {
      const [source, destination] = [files[k], files[k + tree.files.length]];
      if (!source?.content) throw missing(shownPath(ctx.rights, path));
      if (!destination || destination.stats) throw taken;
      return [
        { file: source, next: null },
        { file: destination, next: source.content, from: path, folder: made },
      ];
    });
    // Before the files, so that those in a private folder are never open to others.
    for (const folder of tree.folders) await makeFolder(moved(folder), ((await statOf(folder))?.mode ?? 0) | 0o700);
    const result = await commit(ctx, updates, `Moved ${counted(tree)} to ${shown}.`).catch(async (error: unknown) => {
      await removeFolders({ ...tree, root: target, folders: tree.folders.map(moved) });
      throw error;
    });
    await removeFolders(tree);
    for (const path of tree.files) {
      const seen = lastSeen(ctx, path);
      if (seen) noteSeen(ctx, moved(path), seen.version);
    }
    return result;
  });
}
