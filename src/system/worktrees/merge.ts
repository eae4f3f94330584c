import { relative, resolve } from 'node:path';
import type { AgentContext } from '../../core/tool';
import type { FileChange } from '../../protocol/change-events';
import { describeChange } from '../changes/describe';
import { mergeContent } from '../changes/merge';
import { recordChanges } from '../changes/record';
import { type Update, withFiles } from '../changes/transaction';
import { canonicalEntry } from '../files/canonical';
import { missingFolder, sameFile, statOf } from '../files/content';
import { isInside, shownPath } from '../files/paths';
import { isEnvFile } from '../policy/paths';
import type { Work } from './collect';

/** Work, with the path in the parent's folder that it is meant for. */
export interface Incoming extends Work {
  target: string;
  /** For a deletion: the outermost folder that went with the file. */
  prune?: string;
}

export async function aim(work: Work[], cwd: string, parent: AgentContext): Promise<Incoming[]> {
  const counterpart = (path: string): string => resolve(parent.rights.cwd ?? '', relative(cwd, path));
  const incoming: Incoming[] = [];
  for (const each of work) {
    const gone = each.theirs ? undefined : await missingFolder(each.path);
    const prune = gone !== undefined && !isInside(gone, cwd) ? counterpart(gone) : undefined;
    incoming.push({ ...each, target: await canonicalEntry(parent, counterpart(each.path)), prune });
  }
  return incoming;
}

/** The files of a folder that has replaced a symlink would be written to where the parent's link leads. */
async function refuseFormerLinks({ rights }: AgentContext, incoming: Incoming[]): Promise<void> {
  for (const link of incoming.filter(({ base, theirs }) => base?.link && !theirs)) {
    if (!incoming.some(({ path }) => path !== link.path && isInside(link.path, path))) continue;
    if ((await statOf(link.target))?.isSymbolicLink())
      throw new Error(`${shownPath(rights, link.target)} was a symlink and is now a folder. Delete the link, then merge.`);
  }
}

/** Merges all of it as changes of the child, or none of it. Returns the files that conflict. */
export async function mergeWork(child: AgentContext, parent: AgentContext, incoming: Incoming[]): Promise<string[]> {
  await refuseFormerLinks(parent, incoming);
  const paths = incoming.map(({ target }) => target);
  for (const path of paths) await parent.permit({ kind: 'write', path });
  return withFiles(child.host.editor, paths, async (files) => {
    const updates: Update[] = [];
    const conflicts: string[] = [];
    for (const [k, { base, theirs, prune }] of incoming.entries()) {
      const file = files[k];
      if (!file) continue;
      const next = await mergeContent(file.content, base, theirs);
      if (next === undefined) conflicts.push(file.path);
      else if (!sameFile(file.content, next)) updates.push({ file, next, prune });
    }
    if (conflicts.length === 0) await recordChanges(child, updates);
    return conflicts;
  });
}

/** Snapshots the work for review, and writes it as a patch where the parent can read it. */
export async function describeWork(
  { conversation, rights }: AgentContext,
  incoming: Incoming[],
): Promise<{ files: FileChange[]; patch: string }> {
  const files: FileChange[] = [];
  let patch = '';
  for (const { target, base, theirs } of incoming) {
    const { change, hunks } = await describeChange(conversation, target, base, theirs);
    const name = shownPath(rights, target);
    // Reading a patch takes no approval.
    const body = isEnvFile(target) ? '' : [...hunks].join('');
    files.push(change);
    patch += body
      ? `--- ${base ? `a/${name}\t` : '/dev/null'}\n+++ ${theirs ? `b/${name}\t` : '/dev/null'}\n${body}`
      : `Changed, and not shown here: ${name}\n`;
  }
  return { files, patch: conversation.log.file.save(patch, 'patch') };
}
