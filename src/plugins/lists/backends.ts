import type { Plugin } from '../../core/plugin';

export const backendsPlugins: Record<string, Plugin> = {};
