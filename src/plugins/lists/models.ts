import type { Plugin } from '../../core/plugin';
import { models } from '../models';

export const modelsPlugins: Record<string, Plugin> = { models };
