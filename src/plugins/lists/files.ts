import type { Plugin } from '../../core/plugin';
import { read } from '../tools/read';
import { searchTools } from '../tools/search';
import { writeTools } from '../tools/write';
import { worktree } from '../worktree';

export const filesPlugins: Record<string, Plugin> = { read, search: searchTools, write: writeTools, worktree };
