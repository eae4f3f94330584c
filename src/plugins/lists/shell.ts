import type { Plugin } from '../../core/plugin';

export const shellPlugins: Record<string, Plugin> = {};
