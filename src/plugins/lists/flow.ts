import type { Plugin } from '../../core/plugin';

export const flowPlugins: Record<string, Plugin> = {};
