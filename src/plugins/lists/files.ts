import type { Plugin } from '../../core/plugin';

export const filesPlugins: Record<string, Plugin> = {};
