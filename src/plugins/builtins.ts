import type { Plugin } from '../core/plugin';
import { instructions } from './context/instructions';
import { roles } from './context/roles';
import { skills } from './context/skills';
import { mcp } from './mcp';
import { models } from './models';
import { acp, claudeCode, codex, dsh, shoal } from './providers/external';
import { fork } from './providers/fork';
import { spawn } from './providers/spawn';
import { askUser } from './tools/ask-user';
import { bash } from './tools/bash';
import { control } from './tools/control';
import { jobs } from './tools/jobs';
import { ralph } from './tools/ralph';
import { read } from './tools/read';
import { searchTools } from './tools/search';
import { subagent } from './tools/subagent';
import { webFetch } from './tools/web-fetch';
import { workflow } from './tools/workflow';
import { writeTools } from './tools/write';
import { worktree } from './worktree';

/** The keys are the names in the `plugins` setting. Tools are offered in this order. */
export const builtins: Record<string, Plugin> = {
  models,
  spawn,
  fork,
  codex,
  'claude-code': claudeCode,
  dsh,
  shoal,
  acp,
  read,
  search: searchTools,
  write: writeTools,
  worktree,
  bash,
  'web-fetch': webFetch,
  'ask-user': askUser,
  mcp,
  subagent,
  control,
  jobs,
  ralph,
  workflow,
  instructions,
  roles,
  skills,
};
