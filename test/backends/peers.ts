// How each real agent is pointed at the scripted model, with updates and telemetry off.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { ensurePeers, nodeForDsh } from '../../scripts/lib/peers.mjs';
import { writeFiles } from '../support/folders';

export interface Place {
  origin: string;
  apiKey: string;
  /** A fresh folder, which gets the program's configuration. */
  home: string;
}

const modules = ensurePeers();
const PLATFORM = `${process.platform}-${process.arch}`;
const switchedOn = (...names: string[]) => Object.fromEntries(names.map((name) => [name, '1']));

export const CLAUDE_SDK = join(modules, '@anthropic-ai/claude-agent-sdk');

function codex({ origin, apiKey, home }: Place) {
  const config = `
    model = "scripted"
    model_provider = "scripted"
    check_for_update_on_startup = false
    analytics.enabled = false
    feedback.enabled = false

    [features]
    ${['apps', 'daemon_auto_start', 'daemon_updates', 'plugins', 'remote_plugin'].map((name) => `${name} = false`).join('\n')}

    [model_providers.scripted]
    name = "scripted"
    base_url = "${origin}/v1"
    env_key = "SCRIPTED_KEY"
    wire_api = "responses"
  `;
  writeFiles(home, { '.codex/config.toml': config });
  const vendor = join(modules, `@openai/codex-${PLATFORM}/vendor`);
  const env = { CODEX_HOME: join(home, '.codex'), SCRIPTED_KEY: apiKey };
  return { command: join(vendor, readdirSync(vendor)[0]!, 'bin/codex'), args: [] as string[], env };
}

function claudeCode({ origin, apiKey, home }: Place) {
  const quiet = switchedOn(
    'CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC',
    'CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL',
    'DISABLE_AUTOUPDATER',
    'DISABLE_ERROR_REPORTING',
    'DISABLE_TELEMETRY',
  );
  const env = { ...quiet, ANTHROPIC_BASE_URL: origin, ANTHROPIC_API_KEY: apiKey, CLAUDE_CONFIG_DIR: join(home, '.claude') };
  return { command: join(`${CLAUDE_SDK}-${PLATFORM}`, 'claude'), args: [] as string[], env };
}

/** This version of dsh has no `sdk` profile of its own. */
function dsh({ origin, apiKey, home }: Place) {
  // Without `inject`, it takes a prompt before it has read the user's settings.
  const server = {
    id: 'sdk',
    inject: ['settings', 'credentials', 'permissionPresets'],
    name: join(modules, '@deepseek-ai/dsh-sdk-jsonrpc-server/lib/index.js'),
  };
  const patch = [...['hmr', 'session-title-llm'].map((id) => ({ id, disabled: true })), { insert: [server] }];
  writeFiles(join(home, '.dsh/profiles/sdk'), {
    'package.json': JSON.stringify({ name: 'sdk', private: true, dsh: { profile: { bundles: ['@deepseek-ai/dsh-base'] } } }),
    'cordis.patch.yml': JSON.stringify(patch),
  });
  const env = { DSH_HOME: join(home, '.dsh'), DSH_TELEMETRY_DISABLED: '1', DEEPSEEK_BASE_URL: origin, DEEPSEEK_API_KEY: apiKey };
  return { command: nodeForDsh(), args: [join(modules, '@deepseek-ai/dsh/lib/bin.js')], env };
}

/** It asks before a command that starts with `touch`. */
function opencode({ origin, apiKey }: Place) {
  const scripted = { npm: '@ai-sdk/openai-compatible', options: { baseURL: `${origin}/v1`, apiKey }, models: { scripted: {} } };
  const config = {
    provider: { scripted },
    enabled_providers: ['scripted'],
    model: 'scripted/scripted',
    permission: { bash: { '*': 'allow', 'touch *': 'ask' }, external_directory: 'allow' },
    share: 'disabled',
    autoupdate: false,
  };
  const off = ['AUTOUPDATE', 'CLAUDE_CODE', 'DEFAULT_PLUGINS', 'LSP_DOWNLOAD', 'MODELS_FETCH'].map(
    (name) => `OPENCODE_DISABLE_${name}`,
  );
  const noNpm = { npm_config_offline: 'true', npm_config_registry: `${origin}/npm/` };
  const env = { ...switchedOn('OPENCODE_PURE', ...off), ...noNpm, OPENCODE_CONFIG_CONTENT: JSON.stringify(config) };
  return { command: join(modules, `opencode-${PLATFORM}/bin/opencode`), args: [] as string[], env };
}

export const offline = { codex, 'claude-code': claudeCode, dsh, opencode };

/** Shoal's settings for all four. */
export function peerSettings(place: Place) {
  return {
    backends: { codex: codex(place), 'claude-code': { ...claudeCode(place), sdk: CLAUDE_SDK }, dsh: dsh(place) },
    acpAgents: { opencode: { ...opencode(place), args: ['acp'] } },
  };
}
