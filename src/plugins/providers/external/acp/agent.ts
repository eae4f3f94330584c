import { randomUUID } from 'node:crypto';
import type { AgentContext } from '../../../../core/tool';
import type { Adapter } from '../adapter';
import type { Terms } from './extension';
import { openAcp } from './session';

/** Binds the agent if it is a Shoal, here or on another machine. */
export function limitsOf({ agent, host, settings, rights }: AgentContext): Terms {
  return { depth: agent.depth + (host.depth ?? 0), maxDepth: settings.maxDepth, ceiling: rights.preset };
}

/** An entry of the `acpAgents` setting. */
export const openAcpAgent: Adapter = (ctx, launch, link) => {
  // `opencode acp` also opens a local port, on which anyone could run commands unless it has a password.
  link.wire.start({ ...launch, env: { OPENCODE_SERVER_PASSWORD: randomUUID(), ...launch.env } });
  return openAcp(link, ctx.settings.acpAgents[ctx.agent.provider]?.cwd ?? launch.cwd, limitsOf(ctx));
};
