export { findProgram, scrubbedEnv } from './environment';
export { type Program, startProgram } from './program';
