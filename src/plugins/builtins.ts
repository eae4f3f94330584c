import type { Plugin } from '../core/plugin';
import { backendsPlugins } from './lists/backends';
import { filesPlugins } from './lists/files';
import { flowPlugins } from './lists/flow';
import { modelsPlugins } from './lists/models';
import { shellPlugins } from './lists/shell';
import { fork } from './providers/fork';
import { spawn } from './providers/spawn';
import { control } from './tools/control';
import { jobs } from './tools/jobs';
import { subagent } from './tools/subagent';

/** The keys are the names in the `plugins` setting. Tools are offered in this order. */
export const builtins: Record<string, Plugin> = {
  ...modelsPlugins,
  spawn,
  fork,
  ...backendsPlugins,
  ...filesPlugins,
  ...shellPlugins,
  subagent,
  control,
  jobs,
  ...flowPlugins,
};
