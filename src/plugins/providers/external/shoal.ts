// A second Shoal, through `shoal acp`.
import { join } from 'node:path';
import type { AgentContext } from '../../../core/tool';
import { assetPath } from '../../../system/assets';
import { findKey, listEndpoints, secretName } from '../../../system/models/endpoint';
import { limitsOf } from './acp/agent';
import type { Terms } from './acp/extension';
import { openAcp } from './acp/session';
import type { Adapter, Link, Session } from './adapter';
import type { Launch } from './wire';

/** What the provider and the SDK both start. */
export function serveOn(link: Link, launch: Launch, terms: Terms): Promise<Session> {
  // In the editor the running program is Electron, which is then the only Node there is.
  const own = launch.command === process.execPath;
  const args = [...launch.args, ...(own ? [assetPath('cli.js')] : []), 'acp'];
  link.wire.start({ ...launch, args, env: { ...launch.env, ELECTRON_RUN_AS_NODE: '1' } });
  return openAcp(link, launch.cwd, terms);
}

/** By server, so that a key reaches no other. They go over the wire, where its commands cannot read them. */
async function keysOf({ host, settings }: AgentContext): Promise<Record<string, string>> {
  const keys: Record<string, string> = {};
  for (const endpoint of listEndpoints(host.env, settings.models)) {
    const key = await findKey(host, endpoint);
    if (key) keys[secretName(endpoint.server)] = key.value;
  }
  return keys;
}

export const openShoal: Adapter = async (ctx, launch, link) => {
  const { agent, host, settings, rights, conversation } = ctx;
  const own = settings.backends.shoal;
  const { SHOAL_BASE_URL, SHOAL_MODEL } = host.env;
  const choosesModel = own.env.SHOAL_BASE_URL !== undefined || own.env.SHOAL_MODEL !== undefined;
  const env = {
    ...launch.env,
    ...(!choosesModel && { SHOAL_BASE_URL, SHOAL_MODEL }),
    // Its conversations stay out of this one's history.
    SHOAL_HOME: own.env.SHOAL_HOME ?? join(host.dataDir, 'second'),
  };
  const { models, maxDepth, limits } = settings;
  const model = choosesModel ? '' : (conversation.lead.model ?? settings.model);
  return serveOn(
    link,
    { ...launch, env },
    {
      ...limitsOf(ctx),
      outerDataDirs: [host.dataDir, ...(host.outerDataDirs ?? [])],
      defaults: { models, model, maxDepth, limits, permissions: rights.preset },
      settings: { ...own.settings, ...(agent.model && { model: agent.model }) },
      secrets: own.env.SHOAL_API_KEY === undefined ? await keysOf(ctx) : {},
    },
  );
};
