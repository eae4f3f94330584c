import type { Plugin } from '../../core/plugin';

export const modelsPlugins: Record<string, Plugin> = {};
