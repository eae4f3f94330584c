export { findProgram, findSystemProgram, foldersOnPath, keyVariables, scrubbedEnv } from './environment';
export { type Program, startProgram } from './program';
