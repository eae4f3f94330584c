import type { Plugin } from '../../core/plugin';
import { acp, claudeCode, codex, dsh, shoal } from '../providers/external';

export const backendsPlugins: Record<string, Plugin> = { codex, 'claude-code': claudeCode, dsh, shoal, acp };
