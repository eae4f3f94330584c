import type { Plugin } from '../../core/plugin';
import { instructions } from '../context/instructions';
import { roles } from '../context/roles';
import { skills } from '../context/skills';
import { ralph } from '../tools/ralph';
import { workflow } from '../tools/workflow';

export const flowPlugins: Record<string, Plugin> = { ralph, workflow, instructions, roles, skills };
