import { requireCwd } from '../../../core/policy';
import type { AgentContext } from '../../../core/tool';
import { keyVariables, scrubbedEnv } from '../../../system/processes';
import { type Backend, locate } from './backend';
import type { Launch } from './wire';

/** A backend reads these by itself, so they are its own even if one of Shoal's profiles names them too. */
const VENDOR_KEY = /^(ANTHROPIC|DEEPSEEK|(AZURE_)?OPENAI)_API_KEY$/;

/** The user's program, in the agent's folder, with its own keys and none of Shoal's. */
export async function launchOf(backend: Backend, { settings, host, rights }: AgentContext): Promise<Launch> {
  const command = await locate(backend, settings, host);
  const { args, env } = backend.program(settings);
  const shoals = ['SHOAL_BASE_URL', 'SHOAL_MODEL', ...keyVariables(settings)];
  const own = Object.entries(host.env).filter(
    ([name]) => backend.credentials?.test(name) && (!shoals.includes(name) || VENDOR_KEY.test(name)),
  );
  return {
    command,
    args,
    cwd: requireCwd(rights),
    env: { ...scrubbedEnv(host.env, shoals), ...Object.fromEntries(own), ...env },
  };
}
