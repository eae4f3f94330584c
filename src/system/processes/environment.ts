import { delimiter, dirname, isAbsolute, relative } from 'node:path';
import which from 'which';
import type { Host } from '../../core/host';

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

/** A program's absolute path. Relative entries of PATH are left out, since a repository would choose what they hold. */
export async function findProgram(name: string, env: Host['env']): Promise<string | undefined> {
  const folders = (env.PATH ?? env.Path ?? '').split(delimiter).filter((folder) => isAbsolute(folder));
  const found = await which(name, { path: folders.join(delimiter) || delimiter, nothrow: true, all: true });
  // On Windows, `which` looks in the current folder first.
  return found?.find((path) => isAbsolute(name) || folders.some((folder) => relative(folder, dirname(path)) === ''));
}
