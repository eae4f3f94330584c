// A failure that the sandbox caused looks like any other, and a model would go on to debug the project.
import type { Rights } from '../../core/policy';
import { isInside } from '../files/paths';
import { isEnvFile } from '../policy/paths';
import type { Plan } from '../sandbox/plan';

const NO_NETWORK =
  /ENOTFOUND|EAI_AGAIN|ENETUNREACH|ECONNREFUSED|could(n't| not) (resolve|connect)|failed to connect|failure in name resolution|name or service not known|nodename nor servname|network is unreachable|connection refused|no such host|fetch failed/i;
const NO_WRITE = /read-only file ?system|EROFS|operation not permitted|EPERM|EBUSY|resource busy/i;
const NO_ACCESS =
  /permission denied|EACCES|docker (daemon|api)|docker\.sock|connect to bus|host key verification|could not read username|E401|ENEEDAUTH/i;
const NO_SETTINGS = /\.env\b|environment variable/i;

/** Without this, a model would write /tmp/x with a command and look for it with `read`. */
export function tmpHint(command: string, { tmp, mounts }: Plan): string | undefined {
  if (process.platform !== 'linux' || tmp === undefined) return undefined;
  const named = command.match(/(?<![\w./])\/tmp\/[\w./-]*/g) ?? [];
  return named.every((path) => mounts.some((mount) => isInside(mount.path, path)))
    ? undefined
    : `The sandbox has its own /tmp. For other tools it is ${tmp}.`;
}

/** `failed` is needed for the vaguer signs. A pipe into `tail` hides the exit code, so the plain ones count without it. */
export function sandboxHint(output: string, failed: boolean, plan: Plan, { preset, isolated }: Rights): string | undefined {
  const blockedWrite = (failed ? NO_WRITE : /read-only file ?system/i).test(output);
  const blockedNetwork = !plan.network && (failed ? NO_NETWORK : /EAI_AGAIN|could not resolve host/i).test(output);
  if (plan.tmp === undefined) return blockedWrite ? "Your parent's folder is read-only. Work in your worktree." : undefined;
  if (failed && NO_SETTINGS.test(output) && plan.mounts.some(({ path, access }) => access === 'none' && isEnvFile(path))) {
    return 'The sandbox hides .env files. If one is needed, read it with the read tool: once the user allows that for the conversation, commands see it too.';
  }
  if (preset === 'read-only') {
    return blockedWrite || blockedNetwork
      ? 'Your rights are read-only: commands have no network, and can write only in $TMPDIR.'
      : undefined;
  }
  if (blockedNetwork)
    return 'The sandbox has no network, not even to the servers of other commands. If that is the cause, run it again with escalate: "network".';
  if (!blockedWrite && !(failed && NO_ACCESS.test(output))) return undefined;
  return `The sandbox allows writes only in ${isolated ? 'your worktree' : 'the workspace'} (not .git or .vscode) and $TMPDIR, and hides credentials and system sockets. If that is the cause and the task needs it, run it again with escalate: "full".`;
}
