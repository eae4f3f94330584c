import type { AgentContext } from '../../core/tool';
import { clip } from '../../protocol/text';
import { git, GitError } from '../git';
import { mayBePlanted } from './planted';

const PROGRAMS = '^(filter\\..*\\.(clean|smudge|process)|lfs\\.(extension|customtransfer)\\..*)$';
/** Any other may run what agents can change, such as a script or a virtual environment in the workspace. */
const WELL_KNOWN = /^filter\.\S+ ("?(\/(usr|opt)\/[\w./-]+\/)?git-(lfs|crypt)"? [\w %-]+|cat)?$/;

async function doubtAbout({ host }: AgentContext, top: string): Promise<string | undefined> {
  if (await mayBePlanted(host, top)) return `The .git in ${top} may have been made by a sandboxed command, and git obeys it.`;
  const settings = await git(['config', '-z', '--get-regexp', PROGRAMS], { cwd: top, host }).catch((error: unknown) => {
    // It fails when there are none.
    if (error instanceof GitError) return '';
    throw error;
  });
  const unknown = settings
    .split('\0')
    .map((setting) => setting.replace('\n', ' '))
    .filter((setting) => setting && !WELL_KNOWN.test(setting));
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
