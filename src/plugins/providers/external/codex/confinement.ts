// Shoal's preset in Codex's terms. Every field is given, so that Codex's own configuration cannot widen it.
import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import type { AgentContext } from '../../../../core/tool';
import { realFolder, upFrom } from '../../../../system/policy/paths';
import { layered, sandboxPlan } from '../../../../system/sandbox/plan';
import { READ_INSTRUCTIONS } from '../adapter';

const ACCESS = { write: 'write', read: 'read', none: 'deny' };
const NETWORK = 'An escalated command has no network here. For that, ask for it in `additional_permissions`.';

/** Codex trusts a repository that it may write to, saves that, and then obeys the rules, hooks and MCP servers in it. */
async function distrust(cwd: string): Promise<object> {
  const folders = [cwd, await realFolder(cwd)].flatMap(upFrom);
  return Object.fromEntries(folders.map((folder) => [folder, { trust_level: 'untrusted' }]));
}

/** For `thread/start` and `thread/resume`. */
export async function confinement(ctx: AgentContext, cwd: string): Promise<{ permissions?: string; [field: string]: unknown }> {
  const { preset } = ctx.rights;
  const common = { cwd, approvalPolicy: preset === 'read-only' ? 'never' : 'on-request', approvalsReviewer: 'user' };
  const config = {
    projects: await distrust(cwd),
    // Keeps Codex's own key from its commands.
    'shell_environment_policy.ignore_default_excludes': false,
    // With a goal, it would start turns by itself.
    'features.goals': false,
  };
  if (preset === 'full') return { ...common, developerInstructions: READ_INSTRUCTIONS, sandbox: 'danger-full-access', config };

  // With a path denied, and the data folder always is, not even a command that the user's rules allow leaves the sandbox.
  const { mounts, tmp } = await sandboxPlan(ctx, false);
  const paths = layered(mounts).filter(({ path }) => existsSync(path));
  const filesystem = { ':root': 'read', ...Object.fromEntries(paths.map(({ path, access }) => [path, ACCESS[access]])) };
  // A profile of the same name would be merged into it.
  const profile = `shoal-${randomUUID()}`;
  const asks = preset === 'workspace';
  return {
    ...common,
    developerInstructions: asks ? `${READ_INSTRUCTIONS}\n${NETWORK}` : READ_INSTRUCTIONS,
    permissions: profile,
    config: {
      ...config,
      [`permissions.${profile}`]: { filesystem, network: { enabled: false } },
      'features.exec_permission_approvals': asks,
      'shell_environment_policy.set.TMPDIR': tmp,
    },
  };
}
