import { requireCwd } from '../../../core/policy';
import type { AgentContext } from '../../../core/tool';
import { scrubbedEnv } from '../../../system/processes';
import { type Backend, locate } from './backend';
import type { Launch } from './wire';

/** The user's program, in the agent's folder, with its own keys and none of Shoal's. */
export async function launchOf(backend: Backend, { settings, host, rights }: AgentContext): Promise<Launch> {
  const command = await locate(backend, settings, host);
  const { args, env } = backend.program(settings);
  const shoals = [
    'SHOAL_BASE_URL',
    'SHOAL_MODEL',
    ...Object.values(settings.models).flatMap(({ keyVariable }) => keyVariable ?? []),
  ];
  const own = Object.entries(host.env).filter(([name]) => backend.credentials?.test(name));
  return {
    command,
    args,
    cwd: requireCwd(rights),
    env: { ...scrubbedEnv(host.env, shoals), ...Object.fromEntries(own), ...env },
  };
}
