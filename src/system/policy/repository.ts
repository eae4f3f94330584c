import { dirname, join, relative, resolve, sep } from 'node:path';
import type { Host } from '../../core/host';
import type { AgentContext } from '../../core/tool';
import { clip } from '../../protocol/text';
import { isInside } from '../files/paths';
import { git, GitError } from '../git';
import { homeOf, isProtectedName, realFolder, realLocation } from './paths';
import { mayBePlanted } from './planted';

const PROGRAMS = '^(filter\\..*\\.(clean|smudge|process)|lfs\\.(extension|customtransfer)\\..*)$';
const INCLUDES = '^include(if\\..*)?\\.path$';
/** Any other may run what agents can change, such as a script or a virtual environment in the workspace. */
const WELL_KNOWN = /^filter\.\S+ ("?(\/(usr|opt)\/[\w./-]+\/)?git-(lfs|crypt)"? [\w %-]+|cat)?$/;

/** Each as a name and a value, with the file that holds it. */
async function settingsOf(host: Host, top: string): Promise<{ file: string; name: string; value: string }[]> {
  const args = ['config', '-z', '--show-origin', '--get-regexp', `${PROGRAMS}|${INCLUDES}`];
  const listing = await git(args, { cwd: top, host }).catch((error: unknown) => {
    // It fails when there are none.
    if (error instanceof GitError) return '';
    throw error;
  });
  return [...listing.matchAll(/[^:]*:([^\0]*)\0([^\n\0]*)\n?([^\0]*)\0/g)].map(([, file = '', name = '', value = '']) => ({
    file: resolve(top, file),
    name,
    value,
  }));
}

async function isOpenToAgents(host: Host, path: string): Promise<boolean> {
  const roots = [...host.roots, ...(await Promise.all(host.roots.map(realFolder)))];
  return [path, await realLocation(path)].some((each) =>
    roots.some((root) => isInside(root, each) && !relative(root, each).split(sep).some(isProtectedName)),
  );
}

async function doubtAbout({ host }: AgentContext, top: string): Promise<string | undefined> {
  if (await mayBePlanted(host, top)) return `The .git in ${top} may have been made by a sandboxed command, and git obeys it.`;
  const settings = await settingsOf(host, top);
  const includes = settings.filter(({ name }) => name.startsWith('include'));
  const home = homeOf(host);
  const files = [
    resolve(top, host.env.GIT_CONFIG_GLOBAL || join(home, '.gitconfig')),
    resolve(top, host.env.XDG_CONFIG_HOME || join(home, '.config'), 'git/config'),
    ...includes.map(({ file, value }) => (value.startsWith('~/') ? join(home, value.slice(1)) : resolve(dirname(file), value))),
  ];
  // What such a file holds now is no guide: git reads it again at each step, up to the merge.
  for (const file of files) if (await isOpenToAgents(host, file)) return `Git obeys ${file}, which agents can change.`;
  const unknown = settings
    .filter((setting) => !includes.includes(setting))
    .map(({ name, value }) => `${name} ${value}`)
    .filter((setting) => !WELL_KNOWN.test(setting));
  return unknown.length > 0 ? `Git would run its filters:\n${clip(unknown.join('\n'), 1000)}` : undefined;
}

/** Shoal's own git is not confined, so a checkout that could make it run an agent's code passes the gate as any such command. */
export async function permitCheckout(ctx: AgentContext, top: string): Promise<void> {
  const doubt = ctx.rights.preset === 'full' ? undefined : await doubtAbout(ctx, top);
  if (doubt === undefined) return;
  await ctx.permit({
    kind: 'command',
    command: 'git worktree add',
    escalate: 'full',
    reason: `For an isolated subagent. ${doubt}`,
  });
}
