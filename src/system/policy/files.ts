import { stat } from 'node:fs/promises';
import { basename, dirname, join, relative, sep } from 'node:path';
import type { Decision } from '../../core/policy';
import type { AgentContext } from '../../core/tool';
import { isInside, shownPath } from '../files/paths';
import { ALLOW, ask, deny, denyReadOnly } from './decisions';
import { findGuarded } from './guarded';
import {
  homeOf,
  isEnvFile,
  isProtectedName,
  judgedLocation,
  parentFolders,
  realFolder,
  realLocation,
  secretGrant,
  secretPaths,
} from './paths';

/** The deepest of these folders that holds the path. */
async function holder(folders: readonly string[], real: string): Promise<string | undefined> {
  const holders = (await Promise.all(folders.map(realFolder))).filter((folder) => isInside(folder, real));
  return holders.sort((a, b) => b.length - a.length)[0];
}

/** A worktree lies inside the data folder, and the data folder may lie inside the workspace: the deeper one decides. */
async function isSecret({ host }: AgentContext, real: string, own: string | undefined): Promise<boolean> {
  return (await secretPaths(host)).some(
    (secret) => real.startsWith(secret) && isInside(secret, real) && secret.length >= (own?.length ?? 0),
  );
}

function describe({ rights }: AgentContext, path: string, real: string): string {
  return real === path ? shownPath(rights, path) : `${shownPath(rights, path)} → ${real}`;
}

/** A grant covers the folder around the path, unless that would be the whole home folder or more. */
async function askOutside(ctx: AgentContext, kind: 'read' | 'write', path: string, real: string): Promise<Decision> {
  const prefix = `${kind} `;
  for (const key of ctx.rights.grants) if (key.startsWith(prefix) && isInside(key.slice(prefix.length), real)) return ALLOW;
  const isFolder = (await stat(real).catch(() => undefined))?.isDirectory();
  const home = await realFolder(homeOf(ctx.host));
  const scope = [...(isFolder ? [] : [dirname(real)]), real].find((each) => !isInside(each, home));
  const grant =
    scope === undefined ? undefined : { key: prefix + scope, label: `${kind === 'read' ? 'Read' : 'Change'} ${scope}` };
  return ask({ title: `${kind} outside the workspace`, detail: describe(ctx, path, real), grant });
}

export async function decideRead(ctx: AgentContext, path: string): Promise<Decision> {
  const { rights, host } = ctx;
  if (rights.preset === 'full') return ALLOW;
  const real = await judgedLocation(ctx, path);
  const skills = join(host.dataDir, 'skills');
  const own = await holder([...rights.roots, rights.outputs, rights.scratch, skills, ...parentFolders(ctx)], real);
  // Python's virtual environments are often called .env too.
  const envFile = (isEnvFile(path) || isEnvFile(real)) && !(await stat(real).catch(() => undefined))?.isDirectory();
  if (envFile || (await isSecret(ctx, real, own))) {
    const grant = { key: secretGrant(real), label: `Read ${real}` };
    if (rights.grants.has(grant.key)) return ALLOW;
    return ask({ title: 'read a file that may hold secrets', detail: describe(ctx, path, real), grant });
  }
  return own === undefined ? askOutside(ctx, 'read', path, real) : ALLOW;
}

async function touchesProtected(ctx: AgentContext, real: string, own: string | undefined): Promise<boolean> {
  if (
    relative(own ?? '/', real)
      .split(sep)
      .some(isProtectedName) ||
    (await isSecret(ctx, real, own))
  )
    return true;
  const stats = await stat(real).catch(() => undefined);
  if (stats?.isFile() && isEnvFile(real)) return true;
  if (stats?.isDirectory()) {
    const { protectedPaths, envFiles } = await findGuarded(real);
    if (protectedPaths.length + envFiles.length > 0 || (await secretPaths(ctx.host)).some((secret) => isInside(real, secret)))
      return true;
  }
  // `.vscode` may be a link to an ordinary folder of the workspace.
  const { protectedPaths } = own === undefined ? { protectedPaths: [] } : await findGuarded(own, 1);
  return (await Promise.all(protectedPaths.map((each) => realLocation(each)))).some((each) => isInside(each, real));
}

async function decideWriteAt(ctx: AgentContext, path: string, real: string): Promise<Decision> {
  const { rights } = ctx;
  const own = await holder([...rights.roots, rights.scratch], real);
  const parents = await holder(parentFolders(ctx), real);
  if (parents !== undefined && parents.length > (own?.length ?? 0)) {
    return deny(`${describe(ctx, path, real)} is in your parent's folder. Work only in your worktree, ${rights.cwd}.`);
  }
  if (rights.preset === 'full') return ALLOW;
  if (await touchesProtected(ctx, real, own)) return ask({ title: 'change a protected file', detail: describe(ctx, path, real) });
  return own === undefined ? askOutside(ctx, 'write', path, real) : ALLOW;
}

export async function decideWrite(ctx: AgentContext, path: string): Promise<Decision> {
  const { rights, host } = ctx;
  if (rights.preset === 'read-only') return denyReadOnly('change files', host.trusted);
  // An edit changes what a link points to, and a move or a deletion changes the link itself.
  const places = new Set([await judgedLocation(ctx, path), join(await judgedLocation(ctx, dirname(path)), basename(path))]);
  const decisions = await Promise.all([...places].map((real) => decideWriteAt(ctx, path, real)));
  return decisions.find(({ verdict }) => verdict === 'deny') ?? decisions.find(({ verdict }) => verdict === 'ask') ?? ALLOW;
}
