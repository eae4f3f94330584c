// What one command may touch, in terms that bubblewrap and Seatbelt can both enforce.
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { requireCwd } from '../../core/policy';
import type { AgentContext } from '../../core/tool';
import { isInside } from '../files/paths';
import { git } from '../git';
import { gitFolders } from '../git/folders';
import { recentlyGuarded } from '../policy/guarded';
import { homeOf, parentFolders, realFolder, realLocation, secretGrant, secretPaths, upFrom } from '../policy/paths';
import { checkoutOf, mayBePlanted } from '../policy/planted';
import { foldersOnPath } from '../processes';
import { type Openings, openingsOf } from './openings';

export interface Mount {
  /** With no symlink that an agent could have planted. */
  path: string;
  access: 'write' | 'read' | 'none';
}

export interface Plan extends Partial<Openings> {
  cwd: string;
  network: boolean;
  /** The rest of the disk can be read. Of two mounts the deeper wins, and of equals the later. */
  mounts: Mount[];
  /** Paths that must be there even if they lie in a folder that the sandbox replaces, such as /tmp. */
  needed: string[];
  /** What stands in for /tmp. Without it the plan is only a fence: everything is allowed but what `mounts` forbid. */
  tmp?: string;
  /** Where tools keep their caches. */
  cache?: string;
}

const mounting = (access: Mount['access'], paths: readonly string[]): Mount[] => paths.map((path) => ({ path, access }));
const realFolders = (paths: readonly string[]): Promise<string[]> => Promise.all(paths.map(realFolder));

/** A file that git tracks can be read from its history anyway, and hiding it would break `git diff`. */
async function untracked({ host }: AgentContext, root: string, files: string[]): Promise<string[]> {
  const top = files.length > 0 ? checkoutOf(root) : undefined;
  if (top === undefined || (await mayBePlanted(host, top))) return files;
  const listing = await git(['--literal-pathspecs', 'ls-files', '-z', '--', ...files], { cwd: top, host }).catch(() => '');
  const tracked = new Set(listing.split('\0').map((name) => join(top, name)));
  return files.filter((file) => !tracked.has(file));
}

/** Only ever takes rights away: agents can plant links, so where these lead must not be opened up. */
async function guards(ctx: AgentContext, root: string, writable: string[]): Promise<Mount[]> {
  const { protectedPaths, envFiles } = await recentlyGuarded(root);
  const locate = (paths: string[]): Promise<string[]> => Promise.all(paths.map((path) => realLocation(path).catch(() => path)));
  const linked = (await Promise.all(protectedPaths.map(gitFolders))).flat();
  const [frozen, hidden] = await Promise.all([
    locate([...protectedPaths, ...linked, ...envFiles]),
    untracked(ctx, root, envFiles).then(locate),
  ]);
  const secrets = await secretPaths(ctx.host);
  const isOpen = (path: string): boolean =>
    writable.some(
      (folder) => isInside(folder, path) && !secrets.some((secret) => isInside(folder, secret) && isInside(secret, path)),
    );
  const { grants } = ctx.rights;
  return [
    ...mounting('read', frozen.filter(isOpen)),
    ...mounting(
      'none',
      hidden.filter((path) => !grants.has(secretGrant(path))),
    ),
  ];
}

/** A folder that is a mount cannot be renamed, which would carry a secret to where the next command can read it. */
function pins(roots: string[], secrets: string[]): Mount[] {
  const inWorkspace = (path: string): boolean => roots.some((root) => isInside(root, path));
  const between = secrets
    .filter((secret) => inWorkspace(secret) && existsSync(secret))
    .flatMap((secret) => upFrom(dirname(secret)));
  return mounting('write', between.filter(inWorkspace));
}

/** A command can poison what it caches, so the cache is shared neither between workspaces nor with read-only agents. */
function cacheOf({ host, rights }: AgentContext): string {
  const workspace = createHash('sha256')
    .update(host.roots[0] ?? '')
    .digest('hex')
    .slice(0, 12);
  return join(host.dataDir, 'cache', 'sandbox', rights.preset === 'read-only' ? `${workspace}-read-only` : workspace);
}

export async function sandboxPlan(ctx: AgentContext, network: boolean): Promise<Plan> {
  const { host, rights } = ctx;
  const own = [rights.scratch, cacheOf(ctx), rights.outputs];
  await Promise.all(own.map((folder) => mkdir(folder, { recursive: true, mode: 0o700 })));
  const [[tmp = '', cache = '', outputs = ''], roots, parents, secrets, { writable, top }] = await Promise.all([
    realFolders(own),
    realFolders(rights.roots),
    realFolders(parentFolders(ctx)),
    secretPaths(host),
    openingsOf(rights),
  ]);
  const guarded = (await Promise.all([...roots, ...parents].map((root) => guards(ctx, root, writable)))).flat();
  // Worktrees lie in the data folder, which is hidden.
  const dataDir = await realFolder(host.dataDir);
  const worktrees = (rights.isolated ? [...roots, ...parents] : [])
    .map((folder) => checkoutOf(folder) ?? folder)
    .filter((checkout) => checkout !== dataDir && isInside(dataDir, checkout));
  const mounts = [
    ...mounting('read', [...worktrees, ...parents, ...roots, outputs, join(dataDir, 'skills')]),
    ...mounting('write', [...writable, tmp, cache]),
    ...pins(writable, secrets),
    ...guarded,
    ...mounting('none', secrets),
  ];
  const needed = [homeOf(host), ...host.roots, ...foldersOnPath(host.env)];
  return { cwd: await realFolder(requireCwd(rights)), network, mounts, needed, tmp, cache, writable, top };
}

/** Under the preset `full`, all that is left is to keep an isolated agent out of its parent's files. */
export async function fencePlan(ctx: AgentContext): Promise<Plan> {
  const { host, rights } = ctx;
  const parents = await realFolders(parentFolders(ctx));
  const open = await realFolders([...rights.roots, rights.scratch, ...host.roots.map((root) => join(root, '.git'))]);
  return {
    cwd: requireCwd(rights),
    network: true,
    mounts: [...mounting('read', parents), ...mounting('write', open)],
    needed: [],
  };
}

/** In the order in which they take effect. */
export function layered(mounts: readonly Mount[]): Mount[] {
  return [...new Map(mounts.map((mount) => [mount.path, mount])).values()].sort((a, b) => a.path.length - b.path.length);
}
