import type { Plugin } from '../../core/plugin';
import { read } from '../tools/read';

export const filesPlugins: Record<string, Plugin> = { read };
