// Which paths are special. The gate and the sandbox both go by these.
import { readlink, realpath } from 'node:fs/promises';
import { homedir } from 'node:os';
import { basename, dirname, isAbsolute, join, relative } from 'node:path';
import type { Host } from '../../core/host';
import type { AgentContext } from '../../core/tool';
import { lineage } from '../../protocol/tree';
import { isInside } from '../files/paths';

/** Relative to the home folder. */
const CREDENTIALS = [
  ...['.ssh', '.gnupg', '.netrc', '.git-credentials', '.config/git/credentials', '.password-store', '.vault-token'],
  ...['.local/share/keyrings', 'Library/Keychains', '.config/op', '.pgpass', '.my.cnf', '.bash_history', '.zsh_history'],
  ...['.aws', '.azure', '.config/gcloud', '.kube', '.docker', '.oci', '.aliyun', '.terraform.d/credentials.tfrc.json'],
  ...['.config/gh', '.config/glab-cli', '.npmrc', '.pypirc', '.cargo/credentials', '.cargo/credentials.toml', '.gem/credentials'],
  ...[
    '.shoal',
    '.dsh',
    '.claude.json',
    '.claude/.credentials.json',
    '.claude/settings.json',
    '.claude/projects',
    '.codex/auth.json',
  ],
  ...['.local/share/opencode', '.gemini', '.config/github-copilot', '.cache/huggingface/token'],
  ...[
    '.config/Code',
    'Library/Application Support/Code',
    '.vscode-server/data',
    '.config/code-server',
    '.local/share/code-server',
  ],
  ...['.mozilla', '.config/google-chrome', '.config/chromium', '.config/microsoft-edge', 'Library/Cookies'],
  ...['Library/Application Support/Google/Chrome', 'Library/Application Support/Firefox'],
];

/** Whatever is written to these is obeyed, outside any sandbox, by git, the editor or Shoal. */
const PROTECTED = /^(\.git|\.vscode|\.shoal|\.mcp\.json|.*\.code-workspace)$/i;
const ENV_FILE = /^\.env(\..+)?$/i;
const ENV_TEMPLATE = /\.(example|sample|template|dist)$/i;
const MOST_LINKS = 40;

/** Windows opens the same file with or without trailing dots, spaces or a stream's name. */
const plainName = (name: string): string => name.replace(/(:.*|[. ]+)$/, '');

export function isProtectedName(name: string): boolean {
  return PROTECTED.test(plainName(name));
}

export function isEnvFile(path: string): boolean {
  const name = plainName(basename(path));
  return ENV_FILE.test(name) && !ENV_TEMPLATE.test(name);
}

export function homeOf({ env }: Pick<Host, 'env'>): string {
  return (process.platform === 'win32' ? env.USERPROFILE : env.HOME) || homedir();
}

/** The folder itself and all above it. */
export function upFrom(path: string): string[] {
  return dirname(path) === path ? [path] : [path, ...upFrom(dirname(path))];
}

/** Where a path leads once every symlink is followed, also when its end does not exist yet. */
export async function realLocation(path: string, links = 0): Promise<string> {
  const real = await realpath(path).catch(() => undefined);
  if (real !== undefined || dirname(path) === path) return real ?? path;
  const folder = await realLocation(dirname(path), links);
  const location = join(folder, basename(path));
  const target = await readlink(location).catch(() => undefined);
  if (target === undefined) return location;
  if (links >= MOST_LINKS) throw new Error(`${path} is a loop of symbolic links.`);
  // Joining would cancel a ".." against the name before it, which may be a link.
  return realLocation(isAbsolute(target) ? target : `${folder}/${target}`, links + 1);
}

const locationsByCall = new WeakMap<AgentContext, Map<string, Promise<string>>>();

/** Resolved once for each tool call, so that the tool acts on the very place that the gate judged. */
export function judgedLocation(ctx: AgentContext, path: string): Promise<string> {
  if (!('call' in ctx)) return realLocation(path);
  const locations = locationsByCall.get(ctx) ?? new Map<string, Promise<string>>();
  const real = locations.get(path) ?? realLocation(path);
  locationsByCall.set(ctx, locations.set(path, real));
  return real;
}

const realFolders = new Map<string, Promise<string>>();

/** Remembered, for the few folders that rights are made of: this saves work, and a link swapped later moves no boundary. */
export function realFolder(path: string): Promise<string> {
  const real = realFolders.get(path) ?? realLocation(path);
  realFolders.set(path, real);
  return real;
}

/** For folders that no agent has rights to any longer. */
export function forgetRealFolders(within: string[]): void {
  for (const path of realFolders.keys()) if (within.some((folder) => isInside(folder, path))) realFolders.delete(path);
}

/** Where a path is if it has no symlink but those that `realFolder` knows. */
export async function expectedLocation(path: string): Promise<string> {
  const folder = upFrom(path).find((each) => realFolders.has(each));
  return folder === undefined ? path : join(await realFolder(folder), relative(folder, path));
}

const secretsByHost = new WeakMap<object, Promise<string[]>>();

/** The real locations of the user's credentials and of Shoal's data. */
export function secretPaths(host: Pick<Host, 'env' | 'dataDir' | 'outerDataDirs'>): Promise<string[]> {
  const locate = async (): Promise<string[]> => {
    const paths = [host.dataDir, ...(host.outerDataDirs ?? []), ...CREDENTIALS.map((name) => join(homeOf(host), name))];
    return [...new Set(await Promise.all(paths.map((path) => realLocation(path).catch(() => path))))];
  };
  const secrets = secretsByHost.get(host) ?? locate();
  secretsByHost.set(host, secrets);
  return secrets;
}

/** Those of `secretPaths` that lie inside the real folder `real`. */
export async function secretPathsIn(real: string, host: Host): Promise<string[]> {
  return (await secretPaths(host)).filter((secret) => secret !== real && isInside(real, secret));
}

/** Tells which files a search of `folder` must leave out, since reading them takes an approval of their own. */
export async function secretsBelow(folder: string, host: Host): Promise<(path: string) => boolean> {
  const real = await realLocation(folder);
  const below = await secretPathsIn(real, host);
  const named = below.map((secret) => join(folder, secret.slice(real.length)));
  return (path) => isEnvFile(path) || named.some((secret) => isInside(secret, path));
}

/** The folders that an isolated agent is kept out of: the workspace, and the worktrees of its ancestors. */
export function parentFolders({ conversation, agent, host, rights }: AgentContext): string[] {
  if (!rights.isolated) return [];
  const worktrees = lineage(conversation.state, agent).flatMap(({ worktree }) => worktree?.cwd ?? []);
  return [...host.roots, ...worktrees].filter((folder) => folder !== rights.cwd);
}

/** The key of the grant to read one file that is otherwise kept secret. */
export const secretGrant = (realPath: string): string => `secret ${realPath}`;
