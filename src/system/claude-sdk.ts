import { existsSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import type { Host } from '../core/host';
import type { Settings } from '../protocol/settings';

/** It is proprietary, so it is never bundled. */
export const CLAUDE_SDK = '@anthropic-ai/claude-agent-sdk';

/** The SDK's entry file. It is never looked for in the workspace, since a repository must not choose what code runs. */
export function findClaudeSdk(settings: Settings, host: Host): string | undefined {
  return [settings.backends['claude-code'].sdk ?? '', join(host.dataDir, 'node_modules', CLAUDE_SDK)]
    .map((folder) => join(folder, 'sdk.mjs'))
    .find((entry) => isAbsolute(entry) && existsSync(entry));
}
