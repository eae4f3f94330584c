// The home folder is read-only in the sandbox. These variables keep the user's tools working there.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { AgentContext } from '../../core/tool';
import { readText } from '../files/text';
import { homeOf } from '../policy/paths';

const CACHES = {
  XDG_CACHE_HOME: 'xdg',
  npm_config_cache: 'npm',
  BUN_INSTALL_CACHE_DIR: 'bun',
  PIP_CACHE_DIR: 'pip',
  UV_CACHE_DIR: 'uv',
  GOCACHE: 'go-build',
  CCACHE_DIR: 'ccache',
  CHROME_CONFIG_HOME: 'chrome',
};

/** Installed programs and models that live in the user's cache, and would be lost from sight when that moves. */
const DOWNLOADS = {
  PLAYWRIGHT_BROWSERS_PATH: 'ms-playwright',
  CYPRESS_CACHE_FOLDER: 'Cypress',
  COREPACK_HOME: 'node/corepack',
  POETRY_VIRTUALENVS_PATH: 'pypoetry/virtualenvs',
  HF_HUB_CACHE: 'huggingface/hub',
  DENO_DIR: 'deno',
};

const NPM_SECRET = /auth|password|token|key|:\/\/[^/\s]*@/i;

/** The user's .npmrc is hidden for its tokens, yet it names the registry or mirror to use. */
async function npmSettings({ host, conversation }: AgentContext): Promise<Record<string, string>> {
  const text = await readText(join(homeOf(host), '.npmrc')).catch(() => undefined);
  if (text === undefined) return {};
  const kept = text.split(/\r?\n/).filter((line) => /^\s*[@\w]/.test(line) && !NPM_SECRET.test(line));
  return { npm_config_userconfig: conversation.log.file.save(kept.join('\n'), 'npmrc') };
}

export async function toolchainEnv(ctx: AgentContext, cache: string): Promise<Record<string, string>> {
  const { env } = ctx.host;
  const userCache = env.XDG_CACHE_HOME ?? join(homeOf(ctx.host), '.cache');
  const downloads = Object.entries(DOWNLOADS).filter(([name, folder]) => !env[name] && existsSync(join(userCache, folder)));
  return {
    ...Object.fromEntries(Object.entries(CACHES).map(([name, folder]) => [name, join(cache, folder)])),
    ...Object.fromEntries(downloads.map(([name, folder]) => [name, join(userCache, folder)])),
    ...(await npmSettings(ctx)),
    npm_config_update_notifier: 'false',
    GIT_OPTIONAL_LOCKS: '0',
  };
}
