import { delimiter, dirname, isAbsolute, relative } from 'node:path';
import which from 'which';
import type { Host } from '../../core/host';
import type { Settings } from '../../protocol/settings';
import { isInside } from '../files/paths';

const SECRET = /(KEYS?|TOKENS?|SECRETS?|PASSWORD|PASSWD|CREDENTIALS?)(_|\d|$)/i;
/** git refuses to run when one of a numbered pair is missing. */
const NOT_SECRET = /^GIT_CONFIG_KEY_\d+$/;
/** These would make another Electron or VS Code program believe that it is the extension host. */
const HOST_ONLY = /^(ELECTRON_|VSCODE_)/;

/** The user's environment without variables that are named like secrets, and without those in `alsoSecret`. */
export function scrubbedEnv(env: Host['env'], alsoSecret: readonly string[] = []): Record<string, string> {
  const dropped = (name: string): boolean =>
    (SECRET.test(name) && !NOT_SECRET.test(name)) || HOST_ONLY.test(name) || alsoSecret.includes(name);
  return Object.fromEntries(
    Object.entries(env).flatMap(([name, value]) => (value === undefined || dropped(name) ? [] : [[name, value]])),
  );
}

/** A model's key can be in a variable of any name. */
export function keyVariables({ models }: Settings): string[] {
  return Object.values(models).flatMap(({ keyVariable }) => keyVariable ?? []);
}

/** Relative entries are left out, since a repository would choose what they hold. */
export function foldersOnPath(env: Host['env']): string[] {
  return (env.PATH ?? env.Path ?? '').split(delimiter).filter((folder) => isAbsolute(folder));
}

/** A program's absolute path. */
export async function findProgram(name: string, env: Host['env']): Promise<string | undefined> {
  const folders = foldersOnPath(env);
  const found = await which(name, { path: folders.join(delimiter) || delimiter, nothrow: true, all: true });
  // On Windows, `which` looks in the current folder first.
  return found?.find((path) => isAbsolute(name) || folders.some((folder) => relative(folder, dirname(path)) === ''));
}

/** PATH often holds folders of the workspace, where agents can write. These are the others. */
export function systemFolders({ env, roots }: Pick<Host, 'env' | 'roots'>): string[] {
  return foldersOnPath(env).filter((folder) => !roots.some((root) => isInside(root, folder)));
}

/** For a program that Shoal runs unconfined and unasked. */
export function findSystemProgram(name: string, host: Pick<Host, 'env' | 'roots'>): Promise<string | undefined> {
  return findProgram(name, { PATH: systemFolders(host).join(delimiter) });
}
