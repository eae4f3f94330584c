import type { Plugin } from '../../core/plugin';
import { mcp } from '../mcp';
import { askUser } from '../tools/ask-user';
import { bash } from '../tools/bash';
import { webFetch } from '../tools/web-fetch';

export const shellPlugins: Record<string, Plugin> = { bash, 'web-fetch': webFetch, 'ask-user': askUser, mcp };
