// dsh's own sandbox confines only writes, and it cannot ask. So all of it runs in Shoal's, and the user approves what stays open.
import { mkdir } from 'node:fs/promises';
import { isAbsolute, join } from 'node:path';
import type { AgentContext } from '../../../../core/tool';
import { resolvePath } from '../../../../system/files/paths';
import { homeOf, realLocation } from '../../../../system/policy/paths';
import { findSandbox, type Sandbox } from '../../../../system/sandbox';
import { sandboxPlan } from '../../../../system/sandbox/plan';
import type { Launch, Wire } from '../wire';

const SANDBOXED = {
  name: 'DeepSeek Harness with network access',
  input: "It needs the network for its model, so its commands have it too. They can read dsh's own folder, with its key.",
};
const UNCONFINED = {
  name: "DeepSeek Harness outside Shoal's sandbox",
  input: 'It can read any file that you can, secrets too, change protected files in the workspace, and use the network.',
};

async function outerSandbox({ host }: AgentContext): Promise<Sandbox | undefined> {
  // Seatbelt does not nest, and dsh starts one for each command.
  const sandbox = process.platform === 'linux' ? await findSandbox(host) : undefined;
  return sandbox && 'prefix' in sandbox ? sandbox : undefined;
}

export async function admitDsh(ctx: AgentContext): Promise<void> {
  if (ctx.rights.preset === 'full') return;
  // Its writes are held to the preset, so read-only rights do not rule it out.
  await ctx.permit({ kind: 'tool', effect: 'read', ...((await outerSandbox(ctx)) ? SANDBOXED : UNCONFINED) });
}

export async function startConfined(ctx: AgentContext, launch: Launch, wire: Wire): Promise<void> {
  const sandbox = ctx.rights.preset === 'full' ? undefined : await outerSandbox(ctx);
  if (!sandbox) return wire.start(launch);
  const { command, args, cwd, env } = launch;
  // It saves its sessions there. Its own sandbox keeps its tools from writing to it.
  const home = await realLocation(resolvePath(ctx.rights, env.DSH_HOME || join(homeOf({ env }), '.dsh')));
  const [plan] = await Promise.all([sandboxPlan(ctx, true), mkdir(home, { recursive: true, mode: 0o700 })]);
  const [bwrap = '', ...prefix] = await sandbox.prefix({
    ...plan,
    mounts: [...plan.mounts, { path: home, access: 'write' }],
    needed: [...plan.needed, command, await realLocation(command), ...args.filter((arg) => isAbsolute(arg))],
  });
  wire.start({ command: bwrap, args: [...prefix, command, ...args], cwd, env: { ...env, TMPDIR: '/tmp' } });
}
